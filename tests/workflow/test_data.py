import numpy as np
import pandas as pd
import pytest

from workflow.engine.config.loading import load_config
from workflow.engine.data.loading import load_dataset

DATASETS = load_config({})["datasets"]


@pytest.mark.parametrize(
    ("name", "shape", "events"),
    [
        ("support", (8873, 14), 6036),
        ("metabric", (1904, 9), 1103),
        ("gbsg", (2232, 7), 1267),
        ("flchain", (6524, 8), 1962),
    ],
)
def test_the_censored_data_sets(paper_data, name, shape, events):
    data = load_dataset(DATASETS[name])
    X, y = data.X, data.y
    assert (X.shape, y["event"].sum()) == (shape, events)


def test_qsar_is_as_the_paper_describes(paper_data):
    data = load_dataset(DATASETS["qsar"])
    X, y = data.X, data.y
    assert (X.shape, y.min(), y.max(), y.mean().round(3)) == ((908, 6), 0.053, 9.612, 4.064)


def test_flchain_is_the_published_file_in_its_order(examples):
    published = pd.read_csv(examples / "flchain.csv").dropna(subset="creatinine")
    data = load_dataset(DATASETS["flchain"])
    X, y = data.X, data.y
    numeric = ["age", "sample.yr", "kappa", "lambda", "creatinine"]
    np.testing.assert_allclose(X[numeric], published[numeric])
    assert y.tolist() == list(zip(published.death == 1, published.futime, strict=True))


def write_user_table(directory, **keys):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"patient_id": np.repeat(range(100, 130), 3), "x": rng.random(90)})
    table.assign(note="a", y=rng.random(90)).to_csv(directory / "own.csv", index=False)
    return {"task": "regression", "path": str(directory / "own.csv"), "target": "y"} | keys


def test_a_users_data_set_is_split_by_subject_and_described_in_the_log(tmp_path, capsys):
    data = load_dataset(write_user_table(tmp_path, exclude=["note"], folds=3, repeats=2))
    assert list(data.X) == ["x"]
    assert "stay in one fold: 30 groups" in capsys.readouterr().out
    assert [len(rows) for rows in data.test_indices] == [30] * 6
    assert not np.array_equal(data.test_indices[0], data.test_indices[3])
    for split in range(6):
        assert not set(data.get_training_sample(split).groups) & set(
            data.get_test_sample(split).groups
        )


def test_a_users_data_set_may_bring_its_splits_or_its_test_set(tmp_path):
    (tmp_path / "splits.csv").write_text("split,row\na,1\na,90\nb,2\n")
    data = load_dataset(write_user_table(tmp_path, splits=str(tmp_path / "splits.csv")))
    assert [rows.tolist() for rows in data.test_indices] == [[0, 89], [1]]
    (tmp_path / "test.csv").write_text("Y,note,X\n5,b,0.5\n6,a,0.25\n")
    data = load_dataset(write_user_table(tmp_path, test=str(tmp_path / "test.csv")))
    assert (len(data.get_training_sample(0).y), data.get_test_sample(0).y.tolist()) == (90, [5, 6])
    assert data.get_test_sample(0).X["x"].tolist() == [0.5, 0.25]
