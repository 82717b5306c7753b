"""Turns LightGBM models into the arrays that `fixbase.kb.trees` evaluates."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import lightgbm
import numpy as np

from fixbase.kb.trees import Trees


def exported(models: Sequence[lightgbm.Booster], names: Sequence[str]) -> Trees:
    """Trees whose margin is the sum of the models' raw scores. Columns must be numeric, with no missing value.

    Set `max_depth`: every tree is padded to the deepest.
    """
    roots = [tree["tree_structure"] for model in models for tree in model.dump_model()["tree_info"]]
    depth = max(1, *map(_depth, roots))
    splits = np.zeros((len(roots), 2**depth - 1), np.int64)
    thresholds, leaves = np.zeros(splits.shape, np.float32), np.zeros((len(roots), 2**depth), np.float32)
    for at, root in enumerate(roots):
        _flatten(root, 0, splits[at], thresholds[at], leaves[at])
    return Trees(np.array(names), splits, thresholds, leaves)


def rescaled(trees: Trees, slope: float, intercept: float) -> Trees:
    """Trees whose margin is `slope * margin + intercept`, as a calibration gives them."""
    return dataclasses.replace(trees, leaves=(trees.leaves * slope + intercept / len(trees.leaves)).astype(np.float32))


def _depth(node: dict[str, Any]) -> int:
    return 1 + max(_depth(node["left_child"]), _depth(node["right_child"])) if "left_child" in node else 0


def _flatten(node: dict[str, Any], place: int, splits: np.ndarray, thresholds: np.ndarray, leaves: np.ndarray) -> None:
    if place >= len(splits):
        leaves[place - len(splits)] = node["leaf_value"]
        return
    splits[place], thresholds[place] = node.get("split_feature", 0), node.get("threshold", 0)
    _flatten(node.get("left_child", node), 2 * place + 1, splits, thresholds, leaves)
    _flatten(node.get("right_child", node), 2 * place + 2, splits, thresholds, leaves)
