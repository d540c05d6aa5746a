"""What the widgets show and how they respond, in plain Python that needs no notebook.

A view (`view.View`) holds one immutable state. A change to a trait, or an action that the page
sends, leads to the next state, and the view draws that state as a screen of blocks (`blocks`).

Each widget has its view here: `dependence`, `lime`, `media`, `explorer` and `lesson`. They are
built from shared panes: `header`, `curves`, `weights` and `instance_table`.
"""
