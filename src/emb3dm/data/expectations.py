"""Validating the data set with Great Expectations, and publishing the result as Data Docs."""

import html
import logging
from pathlib import Path
from typing import Any

import great_expectations as gx
import great_expectations.expectations as gxe
import pandas as pd
from great_expectations.data_context.types.base import ProgressBarsConfig

from emb3dm.data.catalog import Facts, swapped
from emb3dm.data.samples import SMALLEST_SIDE, has_border
from emb3dm.errors import UserError, listing


def _images(facts: dict[Path, Facts]) -> pd.DataFrame:
    rows = [(fact.problem or str(path), fact.sha256, not fact.problem) for path, fact in facts.items()]
    return pd.DataFrame(rows, columns=["files", "sha256", "readable"])


def _pairs(pairs: list[tuple[Path, Path]], facts: dict[Path, Facts]) -> pd.DataFrame:
    rows, wrong_way = [], swapped(pairs, facts)
    for hazy, clear in pairs:
        hazy_size, clear_size = facts[hazy].size, facts[clear].size
        if hazy_size and clear_size:
            texts = [f"{width}x{height}" for height, width in (hazy_size, clear_size)]
            cropped = texts[0] if has_border(clear_size, hazy_size) else texts[1]
            files = f"{hazy} ({texts[0]}) and {clear} ({texts[1]})"
            suspect = facts[clear].hazier_than(facts[hazy]) and (hazy, clear) not in wrong_way
            rows.append((files, texts[0], cropped, min(hazy_size), (hazy, clear) in wrong_way, suspect))
    return pd.DataFrame(rows, columns=["files", "hazy_size", "clear_size", "shortest_side", "swapped", "suspect"])


def validate(pairs: list[tuple[Path, Path]], facts: dict[Path, Facts], min_pairs: int, docs: Path) -> list[str]:
    """Write Data Docs to `docs`, raise if the data cannot be used, and return any warnings."""
    suites: dict[str, tuple[pd.DataFrame, dict[str, Any]]] = {
        "images": (
            _images(facts),
            {
                "no images were found": gxe.ExpectTableRowCountToBeBetween(min_value=1),
                "images that cannot be read": gxe.ExpectColumnValuesToBeInSet(column="readable", value_set=[True]),
                "identical files": gxe.ExpectColumnValuesToBeUnique(column="sha256", severity="warning"),
            },
        ),
        "pairs": (
            pair_table := _pairs(pairs, facts),
            {
                f"{len(pair_table)} usable hazy/clear pairs were found, and {min_pairs} are needed "
                "(ingest.min_pairs)": gxe.ExpectTableRowCountToBeBetween(min_value=min_pairs),
                "pairs with no size": gxe.ExpectColumnValuesToNotBeNull(column="hazy_size"),
                "pairs whose sizes differ": gxe.ExpectColumnPairValuesToBeEqual(
                    column_A="hazy_size", column_B="clear_size"
                ),
                f"pairs with a side under {SMALLEST_SIDE} pixels": gxe.ExpectColumnValuesToBeBetween(
                    column="shortest_side", min_value=SMALLEST_SIDE
                ),
                "hazy and clear are swapped: in these pairs, the image called clear is the hazier one": (
                    gxe.ExpectColumnValuesToBeInSet(column="swapped", value_set=[False])
                ),
                "pairs whose clear image looks hazier than the hazy one": gxe.ExpectColumnValuesToBeInSet(
                    column="suspect", value_set=[False], severity="warning"
                ),
            },
        ),
    }
    context = gx.get_context(mode="ephemeral")
    context.variables.progress_bars = ProgressBarsConfig(globally=False)
    for site in context.get_site_names():
        context.delete_data_docs_site(site)
    backend = {"class_name": "TupleFilesystemStoreBackend", "base_directory": str(docs.resolve())}
    index = {"class_name": "DefaultSiteIndexBuilder"}
    context.add_data_docs_site(
        "data", {"class_name": "SiteBuilder", "store_backend": backend, "site_index_builder": index}
    )
    source = context.data_sources.add_pandas("data")

    errors: list[str] = []
    warnings: list[str] = []
    for name, (table, checks) in suites.items():
        for meaning, expectation in checks.items():
            expectation.meta = {"meaning": meaning}
        definition = gx.ValidationDefinition(
            name=name,
            data=source.add_dataframe_asset(name).add_batch_definition_whole_dataframe(name),
            suite=context.suites.add(gx.ExpectationSuite(name, list(checks.values()))),
        )
        # Data Docs put values into their pages as they are.
        escaped = table.assign(files=table["files"].map(html.escape))
        outcome = context.validation_definitions.add(definition).run(
            batch_parameters={"dataframe": escaped},
            result_format={"result_format": "COMPLETE", "unexpected_index_column_names": ["files"]},
        )
        for result in outcome.results:
            if not result.success:
                config: Any = result.expectation_config
                files = [html.unescape(row["files"]) for row in result.result.get("unexpected_index_list", [])]
                message = config.meta["meaning"] + (f":\n{listing(files)}" if files else "")
                (warnings if config.severity == "warning" else errors).append(message)
    # It logs a traceback for a page that it cannot write, before it raises the same error.
    logging.getLogger("great_expectations.render").setLevel(logging.CRITICAL)
    context.build_data_docs()
    if errors:
        raise UserError("\n".join([*errors, f"The full validation is in {docs / 'index.html'}"]))
    return warnings
