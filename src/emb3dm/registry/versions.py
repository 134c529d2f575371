"""A registered model's versions: their aliases, the decisions made about them, and rolling back."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Literal

from emb3dm.errors import UserError
from emb3dm.registry.tracking import WEIGHTS, connect

CHAMPION = "champion"
TAG = "promotion."


@dataclass(frozen=True)
class Decision:
    verdict: Literal["promoted", "forced", "refused", "rolled back", "restored", "unchanged"]
    reason: str
    figures: dict[str, Any] = field(default_factory=dict)
    basis: str = ""
    """A hash of the champion, the pairs and the thresholds, which tells a repeat from a new trial."""


class Registry:
    """Versions are strings here. MLflow gives integers from SQLite, and strings over HTTP."""

    def __init__(self, name: str) -> None:
        self.client, self.name = connect(), name

    def aliases(self) -> dict[str, str]:
        aliases = self.client.get_registered_model(self.name).aliases
        return {alias: str(version) for alias, version in aliases.items()}

    def champion(self) -> str | None:
        return self.aliases().get(CHAMPION)

    def versions(self) -> dict[str, Any]:
        """Oldest first."""
        found = self.client.search_model_versions(f"name = '{self.name}'")
        return {str(each.version): each for each in sorted(found, key=lambda each: int(each.version))}

    def resolve(self, version_or_alias: str) -> str:
        version = self.aliases().get(version_or_alias.removeprefix("@"), version_or_alias)
        if version not in self.versions():
            raise UserError(f"{self.name} has no version or alias {version_or_alias!r}: see `emb3dm models`")
        return version

    def tags(self, version: str) -> dict[str, str]:
        """The promotion's tags, without their prefix."""
        tags = self.client.get_model_version(self.name, version).tags
        return {key.removeprefix(TAG): value for key, value in tags.items() if key.startswith(TAG)}

    def _tag(self, version: str, key: str, value: str) -> None:
        self.client.set_model_version_tag(self.name, version, TAG + key, value)

    def record(self, version: str, decision: Decision) -> None:
        """The latest decision has a tag for each part, and every decision has one in the history."""
        earlier = self.tags(version)
        if decision.basis and (earlier.get("decision"), earlier.get("basis")) == (decision.verdict, decision.basis):
            return
        parts = {"reason": decision.reason, "time": datetime.now(UTC).isoformat(timespec="seconds")}
        entry = {"decision": decision.verdict, **parts, "figures": decision.figures}
        number = 1 + sum(key.startswith("history.") for key in earlier)
        self._tag(version, f"history.{number}", json.dumps(entry, ensure_ascii=False))
        parts |= {"figures": json.dumps(decision.figures), "basis": decision.basis, "decision": decision.verdict}
        for key, value in parts.items():
            self._tag(version, key, value)

    def _bans(self, version: str) -> list[str]:
        """The registered model's tags that would rule a version out: for its weights, for those with its settings,
        and for its number. They outlast the version."""
        tags = self.client.get_model_version(self.name, version).tags
        return [f"{TAG}rolled_back.{name}" for name in (tags.get(WEIGHTS), tags.get("model_hash"), version) if name]

    def was_rolled_back(self, version: str) -> bool:
        return not set(self._bans(version)).isdisjoint(self.client.get_registered_model(self.name).tags)

    def predecessors(self, champion: str | None) -> list[str]:
        """The champions that rolling back would go through, the nearest last."""
        return json.loads(self.tags(champion).get("predecessors", "[]")) if champion else []

    def check_champion(self, expected: str | None) -> None:
        if (now := self.champion()) != expected:
            raise UserError(
                f"the champion changed from version {expected or 'none'} to {now or 'none'} in the meantime, "
                "so nothing was decided; run the command again"
            )

    def crown(self, version: str, decision: Decision, predecessors: list[str]) -> None:
        """The alias moves last, so that no champion lacks its record."""
        self.record(version, decision)
        self._tag(version, "predecessors", json.dumps(predecessors))
        self.client.set_registered_model_alias(self.name, CHAMPION, version)

    def rollback(self) -> tuple[str, str]:
        """Restore the previous champion. Returns the version that stepped down, and that one."""
        if (champion := self.champion()) is None:
            raise UserError(f"{self.name} has no champion to roll back: `emb3dm promote VERSION` makes one")
        existing = self.versions()
        earlier = [version for version in self.predecessors(champion) if version in existing]
        while earlier[-1:] == [champion]:  # it had replaced a version that has since been deleted
            earlier.pop()
        if not earlier:
            raise UserError(f"no champion of {self.name} came before version {champion}, which stays")
        self.check_champion(champion)
        spared = self._bans(earlier[-1])
        ban = next(ban for ban in self._bans(champion) if ban not in spared)
        self.client.set_registered_model_tag(self.name, ban, champion)
        self.record(champion, Decision("rolled back", f"version {earlier[-1]} was restored"))
        self.crown(earlier[-1], Decision("restored", f"version {champion} was rolled back"), earlier[:-1])
        return champion, earlier[-1]

    def overview(self) -> list[dict[str, Any]]:
        aliases = self.aliases()
        return [
            {
                "version": int(number),
                "aliases": sorted(alias for alias, target in aliases.items() if target == number),
                **{name: float(each.tags[key]) for name in ("psnr", "ssim") if (key := f"test.{name}") in each.tags},
                "data": each.tags.get("data_hash"),
                "commit": each.tags.get("git_commit"),
                "created": datetime.fromtimestamp(each.creation_timestamp // 1000, UTC).isoformat(),
                **{key: each.tags.get(TAG + key) for key in ("decision", "reason")},
            }
            for number, each in self.versions().items()
        ]
