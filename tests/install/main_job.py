"""What a user does first. A fresh environment runs this, and it prints what it found as JSON."""

import json
import shutil
import sys
from pathlib import Path

import numpy as np
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import pdlime_widgets as pw

FEATURE = "total_day_minutes"


def complaint(call):
    try:
        call()
    except ImportError as error:
        return str(error)
    return ""


found = {"package": str(Path(pw.__file__).parent), "node": shutil.which("node")}
found["imported"] = sorted({name.partition(".")[0] for name in sys.modules})

X, y = pw.datasets.load_churn()
strings = OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")
encode = make_column_transformer(strings, remainder="passthrough")
model = make_pipeline(encode, RandomForestClassifier(5, max_depth=6, random_state=0)).fit(X, y)
X, y = X[:200], y[:200]

curve = pw.PartialDependence(model, X).curve(FEATURE, grid=[100.0, 300.0])
found["method"] = curve.method
found["curve"] = curve.average.tolist()
found["definition"] = [
    model.predict_proba(X.assign(**{FEATURE: value}))[:, 1].mean() for value in curve.grid
]
found["prediction"] = model.predict_proba(X[:1])[0, 1]
found["explained"] = pw.TabularLime(model, X).explain(0).prediction

explorer = pw.explore(model, X, y)
explorer.feature, explorer.instance = FEATURE, 0
found["explored"] = explorer.explanation.prediction
explorer.save_html("report.html", instances=[0, 1])
explorer.close()

picture = np.random.default_rng(0).random((32, 32, 3))
found["image"] = complaint(lambda: pw.ImageLime(lambda b: b.mean(axis=(1, 2, 3))).explain(picture))
found["ja"] = complaint(
    lambda: pw.TextLime(lambda texts: list(map(len, texts)), tokenizer="ja").explain("猫が好き")
)
Path("found.json").write_text(json.dumps(found))
