"""The notebook widgets, which connect the screens in `ui` to Python code and to the browser.

A widget holds no state of its own. Its traits read and change a view from `ui`, and a
`PageConnection` sends that view's screen to the page and passes the user's actions back.

Every change succeeds whole or not at all. If the model raises an exception, the widget keeps its
last state and shows the error where the user acted; an assignment from Python also raises it. Slow
work shows its progress, and can be stopped by interrupting the kernel. The model is called only on
the kernel's main thread, unless ``n_jobs`` asks for workers.
"""
