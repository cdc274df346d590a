"""The study commands of ``nncde``. Each returns an exit status, and imports what it needs."""

import importlib.metadata
import shutil
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from workflow.engine.config.files import Config, read_overrides
from workflow.engine.config.loading import load_config
from workflow.engine.execution.runner import run_study

_TEMPLATE_DIRECTORY = Path(__file__).with_name("template")
# Packaging tools drop hidden files, so the template has these under other names.
_TEMPLATE_PATHS = {"gitignore": ".gitignore", "check.yml": ".github/workflows/check.yml"}


def report_problems(problems: list[str]) -> int:
    for problem in problems:
        print("FAILED:", problem)
    print(f"{len(problems)} problem(s)")
    return 1 if problems else 0


def _read_overrides(config_path: Path | None, profile: str | None) -> Config:
    overrides = read_overrides(config_path)
    return overrides | {"profile": str(profile)} if profile else overrides


def _format_requirements() -> str:
    """Pin the commit from which pip installed NNCDE, if it installed it from a repository."""
    origin = importlib.metadata.distribution("nncde").origin
    if origin is None or not hasattr(origin, "vcs_info"):
        return (_TEMPLATE_DIRECTORY / "requirements.txt").read_text(encoding="utf-8")
    return f"nncde[suite] @ {origin.vcs_info.vcs}+{origin.url}@{origin.vcs_info.commit_id}\n"


def initialize_study(directory: Path) -> int:
    """Copy the template into `directory`. No existing file is overwritten."""
    sources = [path for path in sorted(_TEMPLATE_DIRECTORY.iterdir()) if path.is_file()]
    targets = [directory / _TEMPLATE_PATHS.get(path.name, path.name) for path in sources]
    if existing := [str(target) for target in targets if target.exists()]:
        raise ValueError(
            f"These files already exist, so nothing was written: {', '.join(existing)}"
        )
    for source, target in zip(sources, targets, strict=True):
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, target)
    (directory / "requirements.txt").write_text(_format_requirements(), encoding="utf-8")
    print(f"Wrote a study to {directory}. In it, run: nncde reproduce --config study.yaml")
    return 0


def reproduce_study(
    config_path: Path | None, profile: str | None, core_count: int | None, options: Sequence[str]
) -> int:
    return run_study(_read_overrides(config_path, profile), core_count, options)


def promote_study(
    config_path: Path | None, profile: str | None, core_count: int | None, keeps_tolerances: bool
) -> int:
    from workflow.engine.references import promote_run

    promote_run(_read_overrides(config_path, profile), _bind_runner(core_count), keeps_tolerances)
    return 0


def merge_study(config_path: Path | None, profile: str | None) -> int:
    from workflow.engine.references import merge_run

    merge_run(_read_overrides(config_path, profile))
    return 0


def check_study(config_path: Path | None, profile: str | None, core_count: int | None) -> int:
    from workflow.engine.references import check_run

    return report_problems(
        check_run(_read_overrides(config_path, profile), _bind_runner(core_count))
    )


def write_study_tables(config_path: Path | None, profile: str | None, only_checks: bool) -> int:
    from workflow.engine.checks.consistency import find_stale_files
    from workflow.engine.references import open_reference, rebuild_reference_outputs

    config = load_config(_read_overrides(config_path, profile))
    if only_checks:
        return report_problems(find_stale_files(config, open_reference(config)))
    rebuild_reference_outputs(config)
    return 0


def _bind_runner(core_count: int | None) -> Callable[[Config], None]:
    def run(overrides: Config) -> None:
        if status := run_study(overrides, core_count, prints_summary=False):
            sys.exit(status)

    return run
