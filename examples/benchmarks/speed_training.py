"""Training through the public `fit`, beside scikit-learn, JAX, PyTorch and the rate of sgemm."""

from dataclasses import replace
from functools import partial

import numpy as np
from networks import Job, fit_call, jax_call, torch_call
from reporting import print_table
from sklearn.neural_network import BernoulliRBM
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from timing import installed, race, versus

import skly

MAIN_JOBS = [
    Job((14, 18, 1), batch=1, rows=1000, epochs=20),
    Job((20, 32, 1), batch=32, rows=2048, epochs=150),
    Job((20, 100, 1), batch=200, rows=4000, epochs=150),
    Job((48, 256, 256, 18), batch=256, rows=4096, epochs=20),
]
ODD_JOBS = [
    Job((13, 21, 1), batch=1, rows=1000, epochs=10),
    Job((23, 37, 3), batch=27, rows=2025, epochs=60),
    Job((17, 93, 1), batch=187, rows=3927, epochs=100),
    Job((51, 243, 267, 13), batch=251, rows=4016, epochs=15),
]
PAPER_RBMS = (14, 18, 19)  # on 14 inputs


def run(quick):
    main, odd, rounds = MAIN_JOBS, ODD_JOBS, 3
    if quick:
        main, odd, rounds = [replace(MAIN_JOBS[1], rows=64, epochs=2)], [], 1
    print_table("The same Adam steps", [beside_peers(job, rounds) for job in main + odd])
    print_table("Other units and rules", [variants(job, rounds) for job in main])
    rows = [rbms(Job((14, 18, 1), batch, main[0].rows, 1), quick, rounds) for batch in (1, 10, 32)]
    print_table("RBMs of 14, 18 and 19 units (skly's time includes an epoch of fine-tuning)", rows)


def beside_peers(job, rounds):
    square = np.ones((1024, 1024), np.float32)
    peers = installed({"jax": jax_call, "torch": torch_call})
    calls = {
        "skly": fit_call(job.skly_network(), job),
        "MLPRegressor": fit_call(job.sklearn_network(), job),
        **{name: make_call(job) for name, make_call in peers.items()},
        "sgemm": partial(np.matmul, square, square, out=np.empty_like(square)),
    }
    times = race(calls, rounds)
    ours, sgemm = job.flops / times["skly"], 2 * len(square) ** 3 / times.pop("sgemm")
    return {
        "Network, batch": job,
        "Steps": f"{job.epochs * job.rows // job.batch:,}",
        **versus(times),
        "skly's share of sgemm's rate": f"{ours / sgemm:.0%} of {sgemm / 1e9:.0f} GFLOP/s",
    }


def variants(job, rounds):
    networks = {
        "ReLU backpropagation": job.skly_network(),
        "tanh": job.skly_network(activation="tanh"),
        "sigmoid": job.skly_network(activation="logistic"),
        "Lyapunov": job.skly_network(skly.LyapunovMLPRegressor),
        "SGA": job.skly_network(skly.DBNSGARegressor, rbm_layer_sizes=()),
    }
    times = race({name: fit_call(network, job) for name, network in networks.items()}, rounds)
    return {"Network, batch": job, **versus(times, ours="ReLU backpropagation")}


def rbms(job, quick, rounds):
    epochs = 1 if quick else 20 if job.batch == 1 else 100
    ours = job.skly_network(
        skly.DBNBackpropRegressor,
        rbm_layer_sizes=PAPER_RBMS,
        rbm_learning_rate=0.05,
        rbm_max_iter=epochs,
    )
    settings = {"learning_rate": 0.05, "batch_size": job.batch, "n_iter": epochs, "random_state": 0}
    theirs = make_pipeline(MinMaxScaler(), *(BernoulliRBM(size, **settings) for size in PAPER_RBMS))
    calls = {"skly": fit_call(ours, job), "BernoulliRBM": partial(theirs.fit, job.data()[0])}
    return {"Batch": job.batch, "Epochs": epochs, **versus(race(calls, rounds))}
