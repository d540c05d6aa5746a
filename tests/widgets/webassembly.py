"""Takes from this Python what JupyterLite's lacks: numba, threads and processes."""

import os
import sys
import threading


def imitate():
    start = threading.Thread.start

    def refuse(thread):
        # A kernel's own threads go on serving the notebook.
        if threading.current_thread() is threading.main_thread():
            raise RuntimeError("can't start new thread")
        start(thread)

    threading.Thread.start = refuse
    sys.modules["numba"] = None
    os.environ["JOBLIB_MULTIPROCESSING"] = "0"  # As joblib finds by itself there.
