"""The study engine. It knows no paper: config/profiles.yaml names the studies that use it."""

from nncde.cli.startup import tune_garbage_collector

tune_garbage_collector()
