"""Compares sizes with ONNX Runtime's on scikit-learn's models, and on the cases of tests/onnx/classical_cases.py.

Needs onnx, onnxruntime, scikit-learn and skl2onnx. Every tensor that a node gives must have ONNX Runtime's shape.
"""

import importlib
import itertools
import sys
import tempfile
import warnings
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from common import make_parser, print_header, print_row
from onnx_hub import Feeds, observe, slotwise_json
from onnx_node_tests import judge_output
from skl2onnx import to_onnx

import onnx

CLASSIFIERS = """
    linear_model.LogisticRegression linear_model.SGDClassifier linear_model.RidgeClassifier svm.SVC svm.NuSVC
    svm.LinearSVC tree.DecisionTreeClassifier ensemble.RandomForestClassifier ensemble.GradientBoostingClassifier
    ensemble.AdaBoostClassifier ensemble.BaggingClassifier naive_bayes.GaussianNB naive_bayes.MultinomialNB
    neighbors.KNeighborsClassifier neural_network.MLPClassifier discriminant_analysis.LinearDiscriminantAnalysis
    calibration.CalibratedClassifierCV
"""
OTHERS = """
    linear_model.LinearRegression svm.SVR svm.OneClassSVM ensemble.RandomForestRegressor ensemble.IsolationForest
    neighbors.KNeighborsRegressor neural_network.MLPRegressor gaussian_process.GaussianProcessRegressor cluster.KMeans
    mixture.GaussianMixture decomposition.PCA impute.SimpleImputer preprocessing.StandardScaler preprocessing.Normalizer
    preprocessing.Binarizer preprocessing.PolynomialFeatures preprocessing.KBinsDiscretizer preprocessing.OneHotEncoder
    preprocessing.OrdinalEncoder feature_selection.SelectKBest
"""
ROWS = np.random.default_rng(0).integers(0, 6, (120, 4)).astype(np.float32)
Trial = tuple[str, bytes, Feeds]


def estimator(name: str) -> Any:
    module, kind = name.split(".")
    made = getattr(importlib.import_module(f"sklearn.{module}"), kind)()
    return made.set_params(encode="onehot-dense") if kind == "KBinsDiscretizer" else made


def exported(name: str, targets: Any) -> Iterator[Trial]:
    rows = ROWS.astype(np.int64) if name.endswith("Encoder") else ROWS
    fitted = estimator(name).fit(rows, targets)
    try:
        model = to_onnx(fitted, rows[:1], target_opset={"": 17, "ai.onnx.ml": 3})
    except (RuntimeError, TypeError, ValueError, AttributeError) as failure:
        print(f"skl2onnx does not convert {name}: {str(failure)[:80]}", file=sys.stderr)
        return
    for count in (1, 7):
        yield name, model.SerializeToString(), {"X": rows[:count]}


def fitted_models() -> Iterator[Trial]:
    for name, classes, named in itertools.product(CLASSIFIERS.split(), (2, 3, 5), (False, True)):
        labels = np.arange(len(ROWS)) % classes
        yield from exported(name, labels.astype(str) if named else labels)
    for name in OTHERS.split():
        yield from exported(name, np.arange(len(ROWS)) % 3)


def stored_cases() -> Iterator[Trial]:
    sys.path.append(str(Path(__file__).resolve().parent.parent))
    cases = importlib.import_module("tests.onnx.classical_cases")
    for name, case in cases.CASES.items():
        kind, shape = case.x if isinstance(case.x, tuple) else (onnx.TensorProto.FLOAT, case.x)
        yield name, cases.build(case), {"x": np.ones(shape, onnx.helper.tensor_dtype_to_np_dtype(kind))}


def compare(slotwise: Path, title: str, trials: Iterator[Trial], path: Path) -> bool:
    counts: Counter[str] = Counter()
    for name, model, feeds in trials:
        path.write_bytes(model)
        sized = {tensor["name"]: tensor for tensor in slotwise_json(slotwise, "tensors", path, feeds, [])["tensors"]}
        counts["models"] += 1
        for output, value in observe(path, feeds).items():
            if not isinstance(value, np.ndarray):
                verdict = "wrong" if output in sized else "not counted"
            elif value.dtype == object:
                verdict = "not counted" if sized[output]["shape"] == list(value.shape) else "wrong"
            else:
                dtype = onnx.TensorProto.DataType.Name(onnx.helper.np_dtype_to_tensor_dtype(value.dtype)).lower()
                verdict = judge_output(sized[output], dtype, list(value.shape))
            counts[verdict] += 1
            if verdict == "wrong":
                print(f"{name}: {output} is {np.shape(value)}, sized as {sized.get(output)}", file=sys.stderr)
    print_row(title, *(counts[key] for key in ("models", "exact", "upper bound", "not counted", "wrong")))
    return counts["wrong"] == 0


def main() -> int:
    slotwise = make_parser(__doc__).parse_args().slotwise
    warnings.simplefilter("ignore")
    print_header("models", "runs", "equal", "upper bound", "strings and maps", "wrong")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        passed = compare(slotwise, "single operators", stored_cases(), path)
        return 0 if compare(slotwise, "scikit-learn", fitted_models(), path) and passed else 1


if __name__ == "__main__":
    sys.exit(main())
