"""The examples in the documentation run as written."""

import re
import shlex
import shutil
import subprocess
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from nncde.metrics.registry import METRICS
from workflow.engine.config.files import ROOT, read_yaml
from workflow.suite.examples import list_example_files
from workflow.suite.readme import find_typed_numbers


def extract_code_blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def run_python(code):
    namespace = {}
    exec(code, namespace)
    plt.close("all")
    return namespace


@pytest.fixture
def localize_urls(examples, tmp_path_factory, tmp_path, monkeypatch):
    """Change to an empty directory. Return a function that replaces URLs with local copies."""
    mirror = tmp_path_factory.mktemp("mirror")
    for file in list_example_files():
        (mirror / file.name).parent.mkdir(parents=True, exist_ok=True)
        (mirror / file.name).symlink_to(examples / file.base_name)
    monkeypatch.chdir(tmp_path)
    base_url = read_yaml(ROOT / "config/sources.yaml")["rdatasets"]["url"]
    return lambda text: text.replace(base_url, (mirror / "rdatasets").as_uri())


@pytest.fixture
def run_page(localize_urls):
    return lambda page: run_python(localize_urls("\n".join(extract_code_blocks(page, "python"))))


@pytest.fixture
def run_console(localize_urls, cli):
    def run_commands(block):
        output = ""
        for line in localize_urls(block).replace("\\\n", "").splitlines():
            program, *arguments = shlex.split(line)
            if program == "nncde":
                exit_code, stdout, stderr = cli(*arguments)
                assert exit_code == 0, stderr
                output += stdout
            else:
                subprocess.run([program, *arguments], check=True)
        return output

    return run_commands


def test_readme_example_recovers_the_true_survival():
    namespace = run_python(extract_code_blocks("README.md", "python")[0])
    expected = np.exp(-np.exp(-namespace["X"][:3, :1]))
    np.testing.assert_allclose(namespace["d"].survival(1), expected, atol=0.05)


def test_getting_started_python_examples_run(run_page):
    namespace = run_page("docs/getting-started.md")
    assert namespace["search"].best_score_ > 0.55
    assert np.all(namespace["lower"] <= namespace["upper"])
    assert namespace["importance"].importances_mean.max() > 0.01


@pytest.mark.filterwarnings("default")
def test_getting_started_console_examples_run(run_console):
    run_console(extract_code_blocks("docs/getting-started.md", "console")[0])
    scored = pd.read_csv("risk.csv").merge(pd.read_csv("wa_churn.csv")[["rownames", "contract"]])
    risk = scored.groupby("contract")["risk_within_6"].mean()
    assert len(scored) == 7043
    assert risk["Month-to-month"] > 3 * risk["Two year"]


def test_time_varying_examples_run(run_page):
    namespace = run_page("docs/time-varying.md")
    assert (len(namespace["weeks"]), namespace["rossi_y"]["event"].sum()) == (19_809, 114)
    assert namespace["pbc_scores"]["c_index"] > 0.75
    assert (np.diff(namespace["forecasts"].survival([1000, 2000])) < 0).all()
    assert np.isfinite([*namespace["heart_scores"], *namespace["rossi_scores"].values()]).all()
    early_survival, never_survival = namespace["what_if"].survival([30])
    assert early_survival == pytest.approx(never_survival)


def test_outcome_examples_run(run_page):
    namespace = run_page("docs/outcomes.md")
    assert namespace["progression"][:, 1].mean() == pytest.approx(0.134, abs=0.02)
    assert namespace["intact"][0, 1] > namespace["intact"][1, 1]
    assert namespace["zero_probability"].mean() == pytest.approx(
        (namespace["spending"] == 0).mean(), abs=0.02
    )


def test_external_validation_example_runs(run_page):
    namespace = run_page("docs/validation.md")
    scores = namespace["external"].scores.query("model == 'nncde'").set_index("metric")
    assert 0.64 < scores.loc["harrell_c", "value"] < 0.72
    assert scores.loc["ibs_minus_marginal", "upper"] < 0
    assert (namespace["why"].importance["feature"][0], namespace["internal"].leaks) == ("nodes", {})
    assert all("<svg" in Path(page).read_text("utf-8") for page in ("report.html", "why.html"))


@pytest.mark.filterwarnings("default")
def test_churn_example_ranks_active_customers(run_console):
    shutil.copy(ROOT / "docs/customers.csv", ".")
    output = run_console(extract_code_blocks("docs/validation.md", "console")[0])
    risks, customers = pd.read_csv("risk.csv"), pd.read_csv("customers.csv")
    assert len(risks) == customers["left"].isna().sum()
    assert (risks.merge(customers)["plan"][:100] == "monthly").all()
    assert "is better than one without covariates" in output
    assert f"within 90 days: {risks['risk_within_90'].sum():.1f}" in output


def test_api_example_registers_a_metric(capsys):
    original_names = set(METRICS)
    try:
        run_python(extract_code_blocks("docs/api.md", "python")[0])
    finally:
        for name in METRICS.keys() - original_names:
            del METRICS[name]
    assert capsys.readouterr().out == "1.0\n"


def test_a_typed_number_in_the_readme_is_reported():
    text = "Table 4, L2, `n=5`\n<!-- generated: a -->\n0.61\n<!-- end -->\n[a](b3.md): 2.5x"
    assert find_typed_numbers(text) == ["README.md has the number 2.5 outside a generated block."]


def test_relative_links_and_anchors_exist():
    for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                slugs = [
                    re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings
                ]
                assert anchor in slugs, f"{page.name}: {path}#{anchor}"
