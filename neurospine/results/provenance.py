"""What made a result, so that it can be reproduced, reopened or trained on."""

import sys
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Self

from neurospine.images import Scan
from neurospine.networks import Runner
from neurospine.version import __version__


def _versions() -> dict[str, str]:
    loaded = [name for name in ("numpy", "scipy", "SimpleITK", "torch", "monai") if name in sys.modules]
    return {"neurospine": __version__} | {name: str(sys.modules[name].__version__) for name in loaded}


@dataclass(frozen=True, kw_only=True)
class Provenance:
    """`inputs` maps each role to its path, or to None for an image in memory; `models` maps to SHA-256.

    A batch sets `fingerprint`, by which it later tells whether the result is still current.
    """

    inputs: Mapping[str, str | None] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)
    models: Mapping[str, str] = field(default_factory=dict)
    device: str = "cpu"
    versions: Mapping[str, str] = field(default_factory=_versions)
    created: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))
    edited: bool = False
    fingerprint: str = ""

    @classmethod
    def of(cls, scans: Mapping[str, Scan], runner: Runner | None = None, **settings: Any) -> Self:
        return cls(
            inputs={role: str(scan.path) if scan.path else None for role, scan in scans.items()},
            settings=settings,
            models=dict(runner.checksums) if runner else {},
            device=runner.device_description if runner else "cpu",
        )

    def summary(self) -> dict[str, str]:
        """Lines for the report. Paths stay out of it, since they often name the patient."""
        lines = {
            "Made": datetime.fromisoformat(self.created).strftime("%Y-%m-%d %H:%M UTC"),
            "Software": ", ".join(f"{name} {version}" for name, version in self.versions.items()),
            "Models": ", ".join(f"{name} {checksum[:12]}" for name, checksum in self.models.items()),
            "Device": self.device,
            "Corrected by hand": "yes" if self.edited else "no",
        }
        return {heading: text for heading, text in lines.items() if text}
