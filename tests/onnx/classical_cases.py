"""Small models of ONNX Runtime's early operators and of ai.onnx.ml, each with the shape that it gives "y"."""

from typing import NamedTuple

import numpy as np

from tests.onnx.models import INT32, INT64, model, node

IMAGE = [2, 3, 8, 10]
ROWS = [5, 2]


class Case(NamedTuple):
    nodes: list
    x: list | tuple
    shape: list | tuple
    constants: dict | None = None
    opset: int = 8


def build(case):
    return model(case.nodes, {"x": case.x}, "y", case.constants, opset=case.opset)


def ml(op, *names, **attributes):
    return node(f"ai.onnx.ml.{op}", *names, **attributes)


def labelled(labels):
    return {"classlabels_strings" if isinstance(labels[0], str) else "classlabels_ints": labels}


def linear(labels, rows):
    return ml(
        "LinearClassifier", "x", "label y", coefficients=[1.0] * 2 * rows, intercepts=[0.0] * rows, **labelled(labels)
    )


def svm(labels, vectors=True, probabilities=False):
    classes, pairs = len(labels), len(labels) * (len(labels) - 1) // 2
    attributes = {"kernel_params": [0.5, 0.0, 3.0], "rho": [0.1] * pairs, "coefficients": [1.0] * 2 * classes}
    if vectors:
        attributes |= {"vectors_per_class": [1] * classes, "support_vectors": [1.0] * 2 * classes}
        attributes |= {"coefficients": [1.0] * classes * (classes - 1), "kernel_type": "RBF"}
    if probabilities:
        attributes |= {"prob_a": [1.0] * pairs, "prob_b": [0.0] * pairs}
    return ml("SVMClassifier", "x", "label y", **attributes, **labelled(labels))


def alone(op, x, shape, constants=None, opset=8, **attributes):
    return Case([node(op, " ".join(["x", *(constants or {})]), "y", **attributes)], x, shape, constants, opset)


NAMES = ml("CategoryMapper", "x", "names", cats_int64s=[0, 1], cats_strings=["a", "b"])
CASES = {
    "Affine": alone("Affine", ROWS, ROWS, alpha=2.0, beta=1.0),
    "Crop by its border": alone("Crop", IMAGE, [2, 3, 2, 6], border=[1, 2, 3, 4]),
    "Crop to a size": alone("Crop", IMAGE, [2, 3, 5, 7], border=[1, 2, 0, 0], scale=[5, 7]),
    "DynamicSlice": alone("DynamicSlice", IMAGE, [1, 2, 8, 10], {"starts": [1, -2], "ends": [9, 9]}),
    "DynamicSlice on axes": alone("DynamicSlice", IMAGE, [2, 3, 8, 4], {"starts": [2], "ends": [6], "axes": [3]}),
    "ImageScaler": alone("ImageScaler", IMAGE, IMAGE, scale=2.0, bias=[0.0] * 3),
    "LayerNormalization": alone("LayerNormalization", ROWS, ROWS, {"scale": [1.0, 1.0]}),
    "MeanVarianceNormalization": alone("MeanVarianceNormalization", IMAGE, IMAGE, across_channels=1),
    "MemcpyToHost": alone("MemcpyToHost", ROWS, ROWS),
    "ParametricSoftplus": alone("ParametricSoftplus", ROWS, ROWS, alpha=2.0, beta=1.0),
    "Scale": alone("Scale", ROWS, ROWS, scale=2.0),
    "ScaledTanh": alone("ScaledTanh", ROWS, ROWS, alpha=2.0, beta=1.0),
    "SimplifiedLayerNormalization": alone("SimplifiedLayerNormalization", ROWS, ROWS, {"scale": [1.0, 1.0]}),
    "ThresholdedRelu": alone("ThresholdedRelu", ROWS, ROWS, alpha=0.5),
    "CDist": alone("com.microsoft.CDist", ROWS, [5, 7], {"b": np.ones((7, 2), np.float32)}, metric="euclidean"),
    "CropAndResize": alone(
        "com.microsoft.CropAndResize",
        IMAGE,
        [1, 3, 4, 5],
        {"regions": [[0.0, 0.0, 1.0, 1.0]], "batches": np.zeros(1, np.int32), "size": np.array([4, 5], np.int32)},
    ),
    "ExpandDims": alone("com.microsoft.ExpandDims", ROWS, [5, 2, 1], {"axis": np.array(-1, np.int32)}),
    "GatherND": alone("com.microsoft.GatherND", IMAGE, [1, 8, 10], {"indices": [[1, 2]]}),
    "MurmurHash3": alone("com.microsoft.MurmurHash3", (INT32, ROWS), ROWS),
    "Pad": alone("com.microsoft.Pad", ROWS, [9, 8], {"pads": [1, 2, 3, 4]}),
    "Trilu": alone("com.microsoft.Trilu", ROWS, ROWS),
    "Unique": Case([node("com.microsoft.Unique", "x", "y where counts")], [5], ("<=", [5])),
    "LinearClassifier with one row for two classes": Case([linear([0, 1], 1)], ROWS, [5, 2]),
    "LinearClassifier of one sample": Case([linear(["a", "b", "c"], 3)], [2], [1, 3]),
    "SVMClassifier of two classes": Case([svm([0, 1])], ROWS, [5, 2]),
    "SVMClassifier by pairs": Case([svm([0, 1, 2, 3, 4])], ROWS, [5, 10]),
    "SVMClassifier with probabilities": Case([svm(list("abcd"), probabilities=True)], ROWS, [5, 4]),
    "SVMClassifier without vectors": Case([svm([0, 1, 2, 3], vectors=False)], ROWS, [5, 4]),
    "FeatureVectorizer": Case([ml("FeatureVectorizer", "x x", "y", inputdimensions=[1, 4])], ROWS, [5, 5]),
    "FeatureVectorizer of one sample": Case([ml("FeatureVectorizer", "x", "y", inputdimensions=[3])], [3], [1, 3]),
    "FeatureVectorizer of images": Case([ml("FeatureVectorizer", "x", "y", inputdimensions=[240])], IMAGE, [2, 240]),
    "CategoryMapper": Case(
        [NAMES, ml("CategoryMapper", "names", "y", cats_int64s=[7], cats_strings=["a"])], (INT64, ROWS), ROWS
    ),
    "OneHotEncoder of strings": Case(
        [NAMES, ml("OneHotEncoder", "names", "y", cats_strings=list("abc"))], (INT64, [5]), [5, 3]
    ),
}
