import random
import shutil

import pytest

import kgnas
from kgnas.data.loading import SAMPLE_PATH, load_graph
from kgnas.data.triples import TRIPLE_FIELDS, GraphReader, get_field_values
from pentad.data.loading import DataSources

# Names that a table reader, a spreadsheet, HTML or the word2vec format could alter.
EDGE_CASE_NAMES = ["NA", "null", "007", "7", '"quoted', "=1+1", "<b>张 三</b>", "<b>张_三</b>"]


@pytest.fixture(scope="session")
def triples():
    sample_triples = [get_field_values(row, TRIPLE_FIELDS) for row in GraphReader().read_triples(SAMPLE_PATH)]
    return sample_triples + [(name, "lives in", "Hollin") for name in EDGE_CASE_NAMES]


@pytest.fixture(scope="session")
def graph(triples):
    return load_graph(DataSources(train=triples))


@pytest.fixture(scope="session")
def held_out_triples(triples):
    """The test set of `fit_model`. Its last triple has an entity that is not in the training set."""
    return [*triples[20::25], ("Stranger", "lives in", "Hollin")]


@pytest.fixture(scope="session")
def fit_model(triples, held_out_triples):
    """Returns a function that trains a small link prediction model with the default preset."""

    def fit_link_model(output_directory, **options):
        training_triples = [triple for triple in triples if triple not in held_out_triples]
        return kgnas.fit(
            training_triples, test=held_out_triples, out=output_directory, dimension=32, epochs=12, **options
        )

    return fit_link_model


@pytest.fixture(scope="session")
def trained_run(tmp_path_factory, fit_model):
    """The run directory of one `fit_model` call, moved after training."""
    directory = tmp_path_factory.mktemp("kgnas")
    fit_model(directory / "original")
    return shutil.move(directory / "original", directory / "moved")


@pytest.fixture(scope="session")
def predictor(trained_run):
    return kgnas.load(trained_run)


@pytest.fixture(scope="session")
def alignment_data():
    """The triples of a random graph, those of a copy with permuted names and fewer edges, and the true pairs."""
    rng, entity_count = random.Random(0), 150
    permutation = rng.sample(range(entity_count), entity_count)
    edges = [(head, rng.randrange(4), rng.randrange(entity_count)) for head in range(entity_count) for _ in range(4)]
    first_graph = [(f"e{head}", f"r{relation}", f"e{tail}") for head, relation, tail in edges]
    second_graph = [
        (f"e{permutation[head]}", f"r{3 - relation}", f"e{permutation[tail]}")
        for head, relation, tail in edges
        if rng.random() < 0.9
    ]
    rng.shuffle(second_graph)
    first_graph.append(("alone", "unheard of", "lonely"))
    second_graph.append(("only here", "r0", "e1"))
    return first_graph, second_graph, [(f"e{index}", f"e{permutation[index]}") for index in range(entity_count)]
