import lifelines
import numpy as np
import pandas as pd
import pytest
import torch
import torchtuples as tt
from sksurv.linear_model.coxph import CoxPHOptimizer

from baselines.case_control import CaseControlBatches
from baselines.cox_cc import CoxCC
from baselines.cox_linear import CoxLinear
from baselines.cox_time import CoxTime
from baselines.cox_time_varying import CoxTimeVarying
from nncde import intervals, load
from tests import samples


def test_the_time_varying_fit_matches_lifelines(examples):
    heart = pd.read_csv(examples / "heart.csv", index_col=0)
    # Without ties, Breslow's likelihood equals Efron's, which lifelines uses.
    heart["stop"] -= heart["event"] * np.random.default_rng(0).uniform(0, 0.1, len(heart))
    oracle = lifelines.CoxTimeVaryingFitter().fit(heart, "event", "start", "stop", id_col="id")
    X = heart[oracle.params_.index].to_numpy()
    model = CoxTimeVarying().fit(X, intervals(heart.id, heart.start, heart.stop, heart.event))
    np.testing.assert_allclose(model.coef_, oracle.params_, atol=1e-4)

    times, cumulative_hazard = np.sort(heart.stop[heart.event == 1]), 0
    risk, path = np.exp(X @ model.coef_), X[2:4]
    for t in times[times <= 100]:
        path_risk = np.exp(path[int(t > 30)] @ model.coef_)
        cumulative_hazard += path_risk / risk[(heart.start < t) & (t <= heart.stop)].sum()
    distribution = model.predict_distribution(path, intervals([1, 1], [0, 30], [30, 40]))
    assert distribution.survival(100).item() == pytest.approx(np.exp(-cumulative_hazard))


def test_controls_are_uniform_over_the_risk_set():
    time = np.array([1, 2, 2, 3.0])
    cases = CaseControlBatches((np.zeros((4, 1), "float32"), (time, np.ones(4))), 8, False)
    np.random.seed(0)
    frequencies = np.bincount(cases.draw_controls(np.full(6000, 2)), minlength=4) / 6000
    np.testing.assert_allclose(frequencies, [0, 1 / 3, 1 / 3, 1 / 3], atol=0.02)


def test_the_linear_fit_converges_with_a_rare_high_risk_level():
    X, y = samples.simulate_censored(3000)
    rare = y["time"] <= np.sort(y["time"])[2]
    X = np.c_[X, rare / rare.std()]
    objective = CoxPHOptimizer(X, y["event"], y["time"], np.ones(3), "breslow")
    objective.update(CoxLinear().fit(X, y).coef_)
    np.testing.assert_allclose(objective.gradient, 0, atol=1e-5)


@pytest.mark.parametrize(
    "model", [CoxCC(), CoxTime(), CoxTime(log_time=True, dropout=0.1)], ids=str
)
def test_network_curves_match_pycox(model, tmp_path):
    X, y = samples.simulate_censored(150)
    y["time"] = y["time"].round(2)  # ties
    network, training, _ = model.fit(X, y).fits_[0]
    network.compute_baseline_hazards(*training)
    expected = network.predict_surv_df(X[:20].astype("float32"))
    model.predict_half(network, training, X[::-1])[:-21:-1].save(tmp_path / "curves.nncde")
    distribution = load(tmp_path / "curves.nncde")
    np.testing.assert_allclose(distribution.survival(expected.index), expected.T, atol=1e-5)


def test_training_matches_the_loop_of_pycox(tmp_path):
    X, y = samples.simulate_censored(150)
    model, training_mask = CoxCC(batch_size=32), np.arange(150) < 75
    np.random.seed(0)
    torch.manual_seed(0)
    network, training, loss = model.fit_half(X, y, training_mask)

    class PycoxBatches(CaseControlBatches):
        dataset = ()

        def __len__(self):
            return 1

        def __iter__(self):
            for (inputs,) in super().__iter__():
                cases, controls = inputs.chunk(2)
                yield tt.tuplefy((cases,), ((controls,),))

    np.random.seed(0)
    torch.manual_seed(0)
    oracle, encode_targets = model.build(X.shape[1], y[training_mask])
    oracle.optimizer = torch.optim.Adam(oracle.net.parameters(), model.learning_rate, fused=True)
    rows = 75 + np.argsort(y["time"][75:])
    validation = X[rows].astype("float32"), encode_targets(y["time"][rows], y["event"][rows])
    get_score = model.create_validator(oracle, validation)
    stopping = tt.cb.EarlyStopping(get_score=get_score, file_path=str(tmp_path / "best"))
    oracle.fit_dataloader(PycoxBatches(training, 32, False), 1000, [stopping], False)
    assert loss == pytest.approx(stopping.cur_best, abs=1e-4)
    np.testing.assert_allclose(network.predict(training[0]), oracle.predict(training[0]), atol=1e-3)
