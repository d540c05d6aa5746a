import pytest

from pdlime_widgets import lessons


@pytest.fixture
def start():
    """Opens a lesson by name, with some traits set, and closes it afterwards."""
    opened = []

    def open_lesson(name, **traits):
        opened.append(lesson := getattr(lessons, name)())
        for trait, value in traits.items():
            setattr(lesson, trait, value)
        return lesson

    yield open_lesson
    for lesson in opened:
        lesson.close()


@pytest.fixture
def drawn():
    """Finds a live bqplot mark, by its pane's position and its entry in the key."""

    def mark_of(lesson, position, label):
        pane = lesson._state.page.panes[position]
        marks = lesson._screen._panes[pane.title]._chart.figure.marks
        return marks[[layer.label for layer in pane.content.layers].index(label)]

    return mark_of
