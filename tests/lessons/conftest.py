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
