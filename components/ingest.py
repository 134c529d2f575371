from kfp.dsl import Artifact, Dataset, Input, Output

from components import component


@component
def ingest(plan: str, data: Input[Dataset], catalog: Output[Dataset], data_docs: Output[Artifact]) -> None:
    """Pair the images by name, and validate them with Great Expectations."""
    from emb3dm.cluster import steps

    steps.run(plan, data=data, catalog=catalog, data_docs=data_docs)
