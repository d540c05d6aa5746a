import marimo

app = marimo.App(width="medium")


@app.cell
def _():
    import marimo as mo
    from sklearn.ensemble import HistGradientBoostingClassifier

    import pdlime_widgets as pw

    X, y = pw.datasets.load_churn()
    trees = mo.ui.slider(10, 200, 10, value=100, label="Trees", debounce=True, show_value=True)
    mo.vstack([mo.md("# Who leaves, and why?\nMove the slider to refit the model."), trees])
    return HistGradientBoostingClassifier, X, mo, pw, trees, y


@app.cell
def _(HistGradientBoostingClassifier, X, trees, y):
    model = HistGradientBoostingClassifier(
        max_iter=trees.value, categorical_features=X.columns[[0, 2, 3, 4]]
    ).fit(X[:3333], y[:3333])
    X_test, y_test = X[3333:], y[3333:]
    return X_test, model, y_test


@app.cell
def _(X_test, mo, model, pw, y_test):
    # Wrapped, it reruns the cells that read it.
    view = mo.ui.anywidget(pw.explore(model, X_test, y_test, feature="total_day_minutes"))
    view
    return (view,)


@app.cell
def _(X_test, mo, view):
    mo.md(f"""
    Customer **{X_test.index[view.instance]}** leaves with probability **{view.prediction:.3f}**.
    The largest weight is on `{view.explanation.features[0]}`.
    """)
    return


@app.cell
def _(X_test, mo, view):
    mo.stop(not view.selection, mo.md("Drag a box on the curve to list those customers here."))
    X_test.iloc[view.selection]
    return


if __name__ == "__main__":
    app.run()
