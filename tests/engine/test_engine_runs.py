import logging
import os
import signal
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
import pytest
import stan_calls
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from binstan import engine
from binstan.batches.scratch import scratch_folder
from binstan.common.errors import FitError, InputError, SetupError
from binstan.common.options import SamplerOptions
from binstan.inference.importance import importance
from binstan.inference.optimum import around_optimum, highest

SHAPE = np.array([3.0, 50.0, 400.0])
DATA = {"N": 3, "shape": SHAPE, "rate": 2.0}
ECHO = {"R": 1, "C": 1, "K": 1, "m": [[1.0]], "v": [1.0], "s": 1.0}
TRAPS = REJECTS, MISASSIGNS, LOOPS = 13, 14, 15  # values of s in echo.stan
ENDLESS = {"seed": 1, "warmup": 10**9, "parallel_chains": 2}


def by(method, program, data, **options):
    infer = importance if method == "importance" else around_optimum
    with np.errstate(all="ignore"):
        options = SamplerOptions(method=method, **options)
        return infer(engine.Task(program, data), options, np.random.default_rng(1))


@np.errstate(all="ignore")
def optimum_of(program, data, jacobian=True, **starts):
    task = engine.Task(program, data, starts)
    return highest(task, SamplerOptions(), np.random.default_rng(1), jacobian)


CALLS = {
    "sample": lambda program, data: engine.sample(program, data, seed=1, draws=10),
    "laplace": lambda program, data: by("laplace", program, data),
    "importance": lambda program, data: by("importance", program, data),
}


def running(program):
    children = psutil.Process().children(recursive=True)
    return [child for child in children if child.name() in (program.exe.name, "density")]


@settings(max_examples=60)
@given(
    m=arrays(float, array_shapes(min_dims=2, max_dims=2)),
    s=st.floats().filter(lambda s: s not in TRAPS),
)
def test_evaluate_gives_back_every_double_in_its_place(echo, m, s):
    data = {"R": m.shape[0], "C": m.shape[1], "K": m.size, "m": m, "v": m.ravel(), "s": s}
    result = stan_calls.evaluate(echo, data)
    assert_array_equal(result["m_out"], m, strict=True)
    assert_array_equal(result["stacked"], np.stack([m, -m]), strict=True)
    assert_array_equal(result["v_out"], m.ravel(), strict=True)
    assert_array_equal(result["s_out"], np.array(s), strict=True)


def test_evaluate_keeps_all_digits_of_many_numbers(echo):
    rng = np.random.default_rng(0)
    v = rng.normal(size=20_000) * 10.0 ** rng.integers(-300, 300, 20_000)
    assert_array_equal(stan_calls.evaluate(echo, ECHO | {"K": len(v), "v": v})["v_out"], v)


def test_numpy_scalars_booleans_large_integers_and_empty_arrays_are_data(echo):
    v = np.array([1, 3 * 10**9, -(10**15)])
    data = {"R": np.int64(0), "C": True, "K": 3, "m": np.empty((0, 1)), "v": v, "s": np.True_}
    result = stan_calls.evaluate(echo, data)
    assert_array_equal(result["v_out"], v)
    assert result["s_out"] == 1
    assert "m_out" not in result


def test_an_exception_in_generated_quantities_is_not_passed_off_as_nan(echo):
    with pytest.raises(FitError, match="unlucky number"):
        stan_calls.evaluate(echo, ECHO | {"s": REJECTS})


def test_an_assignment_of_the_wrong_size_is_an_error(echo):
    with pytest.raises(FitError, match=r"v_out \(1\) .* \(2\) must match in size"):
        stan_calls.evaluate(echo, ECHO | {"s": MISASSIGNS})


def test_one_process_serves_a_block_and_gives_what_each_call_gives_alone(echo):
    def noise(seed):
        return stan_calls.simulate(echo, ECHO, draws=2000, seed=seed)["noise"]

    with engine.sharing_processes():
        shared = [noise(1)]
        [process] = running(echo)
        shared += [noise(2), noise(1)]
        assert running(echo) == [process]
    assert not running(echo)
    assert_array_equal(shared, [noise(1), noise(2), noise(1)])
    assert stats.kstest(np.append(*shared[:2]), "norm").pvalue > 0.001
    assert abs(np.corrcoef(shared[:2])[0, 1]) < 0.1


@pytest.mark.parametrize("s", TRAPS)
def test_a_failure_spares_the_next_call_of_the_block(echo, s):
    with engine.sharing_processes():
        with pytest.raises(FitError):
            stan_calls.evaluate(echo, ECHO | {"s": s}, timeout=0.5)
        assert stan_calls.evaluate(echo, ECHO | {"s": 7})["s_out"] == 7


def test_a_process_that_is_killed_at_work_is_reported(echo):
    threading.Timer(0.5, lambda: running(echo)[0].kill()).start()
    with pytest.raises(FitError, match="stopped with status"):
        stan_calls.evaluate(echo, ECHO | {"s": LOOPS}, timeout=60)


def test_a_busy_process_ends_with_a_caller_that_is_killed(echo):
    code = (
        "from binstan import engine; import sys; sys.path.append(sys.argv[2]); import stan_calls\n"
        f"stan_calls.evaluate(engine.compile_program(sys.argv[1]), {ECHO | {'s': LOOPS}})"
    )
    here = Path(__file__).parent
    caller = psutil.Popen([sys.executable, "-c", code, here / "stan/echo.stan", here.parent])
    while not [process for process in caller.children() if process.cpu_times().user > 0.1]:
        assert caller.poll() is None
        time.sleep(0.05)
    [process] = caller.children()
    caller.kill()
    caller.wait()
    deadline = time.monotonic() + 60
    with suppress(psutil.NoSuchProcess):
        while process.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_a_program_with_parameters_cannot_be_simulated(gamma):
    with pytest.raises(FitError, match="parameters"):
        stan_calls.simulate(gamma, DATA, draws=1)


@pytest.mark.parametrize("jacobian", [True, False])
@pytest.mark.parametrize("n", [1, 7])
def test_log_density_and_gradient(gamma, jacobian, n):
    u = np.random.default_rng(0).normal(size=(n, 3))
    lp, gradient = stan_calls.log_density(gamma, DATA, u, jacobian=jacobian)
    power = SHAPE - 1 + jacobian
    assert_allclose(lp, (power * u - 2 * np.exp(u)).sum(axis=1), rtol=1e-13)
    assert_allclose(gradient, power - 2 * np.exp(u), rtol=1e-13)


@settings(max_examples=40)
@given(shape=st.floats(2, 1e9), rate=st.floats(0.01, 10), jacobian=st.booleans())
def test_optimum_is_good_to_seven_digits(gamma, shape, rate, jacobian):
    shapes = shape * np.array([1, 2])
    data = {"N": 2, "shape": shapes, "rate": rate}
    optimum = optimum_of(gamma, data, jacobian)
    power = shapes - 1 + jacobian
    assert optimum.converged
    assert_allclose(np.exp(optimum.points[0]), power / rate, rtol=1e-7)
    peak = (power * (np.log(power / rate) - 1)).sum()
    assert_allclose(optimum.log_p, peak, rtol=1e-12, atol=1e-12)


def test_starting_at_the_mode_converges(gamma):
    optimum = optimum_of(gamma, DATA, x=np.log(SHAPE[None] / 2))
    assert optimum.converged
    assert_allclose(np.exp(optimum.points[0]), SHAPE / 2, rtol=1e-12)


def test_many_parameters_reach_their_mode(gamma):
    shapes = np.geomspace(2, 1e6, 80)
    optimum = optimum_of(gamma, {"N": 80, "shape": shapes, "rate": 2.0})
    assert optimum.converged
    assert_allclose(np.exp(optimum.points[0]), shapes / 2, rtol=1e-7)


def test_a_density_without_a_mode_does_not_converge(gamma):
    data = DATA | {"rate": 0}
    assert not optimum_of(gamma, data).converged
    with pytest.raises(InputError, match="no peak"):
        by("laplace", gamma, data)


def test_laplace_is_normal_on_the_log_scale(gamma):
    draws = by("laplace", gamma, DATA).draws
    z = np.log(draws["x"] / (SHAPE / 2)) * np.sqrt(SHAPE)
    assert stats.kstest(z.ravel(), "norm").pvalue > 1e-3
    assert_allclose(np.cov(z.T), np.eye(3), atol=1e-4)
    assert draws["multiples"].shape == (4000, 2, 3)


def test_importance_sampling_draws_from_the_density(gamma):
    draws, _, run = by("importance", gamma, DATA)
    levels = stats.gamma.cdf(draws["x"][::5], SHAPE, scale=0.5)
    assert run.method == "importance" and stats.kstest(levels.ravel(), "uniform")[1] > 1e-3


def test_two_densities_of_one_program_keep_their_own_data(gamma):
    with engine.density(gamma, DATA) as first, engine.density(gamma, DATA | {"rate": 1}) as second:
        assert [x.log_p(np.zeros((1, 3)))[0] for x in (first, second, first)] == [-6, -3, -6]


def test_sample_draws_from_the_density(gamma):
    result = engine.sample(gamma, DATA, seed=1)
    x = result.draws["x"]
    assert x.shape == (4, 1000, 3)
    assert stats.kstest(stats.gamma.cdf(x[:, ::5], SHAPE, scale=0.5).ravel(), "uniform")[1] > 1e-3
    assert_array_equal(result.draws["multiples"], np.stack([x, 2 * x], axis=2))
    assert_allclose(result.stats["lp"], (SHAPE * np.log(x) - 2 * x).sum(axis=2), rtol=1e-13)
    assert {name: values.dtype.kind for name, values in result.stats.items()} == {
        **dict.fromkeys(["lp", "energy", "step_size", "acceptance_rate"], "f"),
        "diverging": "b",
        "tree_depth": "i",
        "n_steps": "i",
    }


def test_the_seed_alone_fixes_the_draws(gamma):
    def draws(**options):
        return engine.sample(gamma, DATA, warmup=100, draws=20, **options).draws["x"]

    first = draws(seed=1)
    assert_array_equal(first, draws(seed=1, parallel_chains=1))
    assert not np.isin(first, draws(seed=2)).any()
    assert not np.isin(first[0], first[1:]).any()


def test_bad_sampler_settings(gamma):
    with pytest.raises(InputError):
        engine.sample(gamma, DATA, seed=1, adapt_delta=2)


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
class TestEveryMethod:
    def test_leaves_no_trace(self, call, gamma, temp, capfd, caplog):
        environment = dict(os.environ)
        with caplog.at_level(logging.INFO):
            call(gamma, DATA)
        assert not list(temp.iterdir())
        assert dict(os.environ) == environment
        assert capfd.readouterr() == ("", "")
        assert not caplog.records

    def test_reports_stans_complaint_briefly(self, call, gamma, temp):
        with pytest.raises(FitError, match="unlucky rate") as caught:
            call(gamma, DATA | {"rate": 13})
        assert len(str(caught.value)) < 500
        assert not list(temp.iterdir())

    @pytest.mark.parametrize("shape", [{}, {"shape": [1.0]}, {"shape": -SHAPE}])
    def test_blames_a_data_mismatch_on_the_input(self, call, gamma, shape):
        with pytest.raises(InputError, match="shape"):
            call(gamma, {"N": 3, "rate": 1} | shape)

    def test_explains_a_missing_executable(self, call, gamma, tmp_path):
        with pytest.raises(SetupError, match="Cannot run"):
            call(replace(gamma, exe=tmp_path / "model"), DATA)


@pytest.mark.parametrize("name", ["a,b", "a=b 'é\".json"])
def test_any_temporary_folder_will_do(gamma, machine, monkeypatch, name):
    (folder := machine.folder / name).mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    assert engine.sample(gamma, DATA, seed=1, draws=10).draws["x"].shape == (4, 10, 3)
    with scratch_folder() as scratch:
        monkeypatch.setattr(tempfile, "tempdir", str(scratch))  # as in a batch's worker
        found = by("map", gamma, DATA)
    assert_allclose(found.optimum["x"][0], SHAPE / 2, rtol=1e-7)
    assert not [*folder.glob("binstan*"), *machine.cache.glob("*/*")]


def test_timeouts_leave_nothing(gamma, echo, temp):
    with pytest.raises(FitError, match="timed out"):
        engine.sample(gamma, DATA, timeout=0.3, **ENDLESS)
    with pytest.raises(FitError, match="timed out"), engine.density(gamma, DATA, timeout=0.3) as at:
        while True:
            at.gradient(np.zeros((1000, 3)))
    with pytest.raises(FitError, match="timed out"):
        stan_calls.evaluate(echo, ECHO | {"s": LOOPS}, timeout=0.1)
    assert not running(gamma)
    assert not list(temp.iterdir())


def test_a_timeout_spares_other_fits(gamma):
    with ThreadPoolExecutor(1) as pool:
        other = pool.submit(engine.sample, gamma, DATA, seed=1, chains=1, warmup=50_000)
        with pytest.raises(FitError, match="timed out"):
            engine.sample(gamma, DATA, timeout=0.05, **ENDLESS)
        assert other.result().draws["x"].shape == (1, 1000, 3)


@pytest.mark.parametrize("method", ["sample", "density"])
def test_ctrl_c_leaves_nothing(gamma, temp, machine, method):
    started = threading.Event()

    def interrupt():
        machine.wait_for(lambda: started.is_set() or list(temp.rglob("*.csv")))
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        if method == "sample":
            engine.sample(gamma, DATA, timeout=120, **ENDLESS)
        with engine.density(gamma, DATA, timeout=120) as density:
            while True:
                density.gradient(np.zeros((1000, 3)))
                started.set()
    assert not running(gamma)
    assert not list(temp.iterdir())
