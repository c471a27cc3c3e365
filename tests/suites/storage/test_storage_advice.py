"""The storage race's advice agrees with itself, whatever the figures are."""

import random

import pytest

from headrace._suites.storage.advice import advice
from headrace._suites.storage.boxes import Boxes, shape_text

CUBE, PLANE, SMALL = [64, 64, 64], [1, 512, 512], [32, 32, 32]


@pytest.fixture
def race(planned):
    """The rows of one workload, from each of its chunks' rate."""
    [case] = planned(shape="256,512,512")["cases"]

    def rows(box, rates, present=None, library="tensorstore", strategy="random", **gains):
        workload = case["workload"] | {"box": box, "strategy": strategy}
        boxes, made = Boxes((256, 512, 512), tuple(box), strategy), []
        for rank, (chunks, rate) in enumerate(sorted(rates, key=lambda pair: -pair[1]), 1):
            metrics = {"read_amplification": boxes.amplification(tuple(chunks)), **gains}
            if chunks == present:
                metrics["is_present_layout"] = 1
            params = workload | case["knobs"] | {"stored_chunks": chunks, "library": library}
            row = {"rank": rank, "rate": rate, "measurement": "read", "metrics": metrics}
            made.append(row | {"workload": workload, "params": params})
        return made

    return rows


def of_kind(paragraphs, kind):
    return [text for text in paragraphs if getattr(text, "kind", None) == kind]


def test_two_boxes_get_a_paragraph_each_and_no_warning_against_either_layout(race):
    rows = race(SMALL, [(CUBE, 2e8), (PLANE, 4e7)], read_gain_if_aligned=9)
    rows += race(PLANE, [(CUBE, 1e8), (PLANE, 4e9)])
    said = list(advice(rows))
    recommended = [
        (note.values["box"], note.values["stored_chunks"]) for note in of_kind(said, "recommendation")
    ]
    assert recommended == [(SMALL, CUBE), (PLANE, PLANE)]
    assert not of_kind(said, "warning")
    [further] = of_kind(said, "alternative")
    assert further.values["box"] == SMALL
    assert "did not race" in further
    assert "need different chunks" in said[-1]


def test_chunks_that_raced_and_lost_are_not_suggested(race):
    said = list(advice(race(SMALL, [(CUBE, 2e8), (SMALL, 1e8), ([16, 16, 16], 5e7)])))
    assert [note.kind for note in said] == ["recommendation"]


def test_a_present_layout_that_loses_by_its_chunks_gets_one_warning(race):
    warning, recommendation = advice(race(PLANE, [(CUBE, 1e8), (PLANE, 4e9)], present=CUBE))
    assert "chunks of 64x64x64, so a read touches 64.0× its bytes" in warning
    assert "costs 40.0× in reads" in warning
    assert "--stored-chunks 1x512x512" in recommendation


def test_no_figures_lead_to_a_warning_against_the_recommended_chunks_or_to_a_repeat(race):
    rng = random.Random(0)
    for _ in range(100):
        rows, present = [], rng.choice([None, CUBE, PLANE])
        for box, strategy in [(SMALL, "random"), (SMALL, "sequential"), (PLANE, "random")]:
            rates = [(chunks, 10 ** rng.uniform(7, 10)) for chunks in (CUBE, PLANE)]
            gains = {f"read_gain_if_{change}": rng.uniform(1, 4) for change in ("aligned", "reordered")}
            rows += race(box, rates, present, strategy=strategy, **gains)
        said = list(advice(rows))
        assert len(set(said)) == len(said)
        assert sum("order buffers" in text for text in said) <= 1
        assert max(map(len, said)) < 300
        recommendations = of_kind(said, "recommendation")
        assert len(recommendations) == 3
        for chosen in recommendations:
            against = f"chunks of {shape_text(chosen.values['stored_chunks'])}"
            assert not [w for w in of_kind(said, "warning") if w.holds_for(chosen.values) and against in w]
