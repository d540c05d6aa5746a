"""Speed and fidelity, measured beside peers. Every module with a ``run()`` is a suite."""
