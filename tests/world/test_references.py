"""The final image and the manual."""

import dataclasses
import gc
import io
import weakref

import numpy as np
import pytest
from PIL import Image

from assembly_suite import InputError
from assemblyworld.assembly import Assembly
from assemblyworld.objects.catalogue import STOOL, box_part
from assemblyworld.preparation import prepare
from assemblyworld.scene import references
from assemblyworld.scene.references import Reference, manual_steps
from assemblyworld.task import Page

TASK = prepare(STOOL)  # its parts are the left side, the rail, the right side and the seat
SIZE = (64, 96)


def inked(pixels):
    return (pixels != 255).any(axis=2)


def highlighted(pixels):
    return pixels[..., 0] > pixels[..., 2].astype(int) + 60


def stored(data):
    return dataclasses.replace(TASK, reference_mode="manualbook", pages=(Page(data, "image/png"),))


def png(image):
    file = io.BytesIO()
    image.save(file, "PNG")
    return file.getvalue()


def test_each_mode_has_its_pages():
    assert [len(Reference(TASK, mode)) for mode in references.MODES] == [0, 1, 4]
    assert not Reference(TASK, "none").thumbnail(0, SIZE).any()
    (page,) = Reference(TASK, "final-image")
    image = Image.open(io.BytesIO(page.data))
    assert (page.mime_type, image.format, image.size) == ("image/png", "PNG", (1024, 768))


def test_the_final_image_shows_the_target_whatever_the_scatter():
    ours, other = (
        Reference(task, "final-image").thumbnail(0, SIZE)
        for task in (TASK, prepare(STOOL, initialization_seed=1))
    )
    assert 0.1 < inked(ours).mean() < 0.5
    assert (inked(ours) != inked(other)).mean() < 0.002
    assert not inked(ours)[[0, -1]].any()


def test_a_manual_grows_and_highlights_what_is_new():
    manual = Reference(TASK, "manualbook")
    pages = [manual.thumbnail(page, SIZE) for page in range(4)]
    assert (np.diff([inked(page).sum() for page in pages]) > 0).all()
    assert all(highlighted(page).sum() > 20 for page in pages)
    assert not (highlighted(pages[0]) & highlighted(pages[1]) & highlighted(pages[3])).any()
    assert (inked(pages[-1]) == inked(Reference(TASK, "final-image").thumbnail(0, SIZE))).all()
    assert (manual.thumbnail(-1, SIZE) == pages[-1]).all()


def test_a_manual_looks_round_the_back_for_a_hidden_part():
    parts = box_part("a", (10, 1, 10), (0, 0, 5)), box_part("b", (2, 1, 2), (2, 1, 3))
    task = prepare(Assembly("test", "wall", parts, steps=(("a",), ("b",))))
    assert highlighted(Reference(task, "manualbook").thumbnail(1, SIZE)).sum() > 10


def test_parts_without_a_step_are_added_from_the_ground_up():
    assert manual_steps(dataclasses.replace(TASK, steps=())) == [[1], [0], [2], [3]]
    assert manual_steps(dataclasses.replace(TASK, steps=((3, 2),))) == [[3, 2], [1], [0]]


def test_stored_pages_are_passed_on_and_shrunk_to_fit():
    task = stored(png(Image.new("RGB", (300, 300), "red")))
    assert list(Reference(task, "manualbook")) == list(task.pages)
    small = Reference(task, "manualbook").thumbnail(0, SIZE)
    assert (list(small[32, 48]), inked(small).sum()) == ([255, 0, 0], 64 * 64)
    assert not highlighted(Reference(task, "final-image").thumbnail(0, SIZE)).any()
    clear = stored(png(Image.new("RGBA", (9, 9))))
    assert not inked(Reference(clear, "manualbook").thumbnail(0, SIZE)).any()


def test_a_damaged_or_huge_page_is_refused(monkeypatch):
    whole = png(Image.effect_noise((50, 50), 50))
    with pytest.raises(InputError, match="page 1 of the reference: is not a whole PNG"):
        Reference(stored(whole[:200]), "manualbook").thumbnail(0, SIZE)
    monkeypatch.setattr("assemblyworld.reading.MAX_PAGE_PIXELS", 100)
    with pytest.raises(InputError, match="limit of 100 pixels"):
        Reference(stored(whole), "manualbook").thumbnail(0, SIZE)


def test_what_is_cached_does_not_keep_its_task_alive():
    task = dataclasses.replace(TASK)
    Reference(task, "manualbook").thumbnail(1, SIZE)
    watcher = weakref.ref(task)
    del task
    gc.collect()
    assert watcher() is None
