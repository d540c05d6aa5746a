import os

# MLflow reports its use to its makers, from the moment that it is imported.
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
