"""How a file was misread, as its table shows."""

import io

import pandas as pd
import pytest

from dltriage.probes.tables import misreadings_in, repeated_keys

FILES = {
    "a;b\n1;2": {"sep": '";"'},
    ",a\n0,5\n1,6": {"index_col": "0"},
    'a\n"1,200"\n300': {"thousands": '","'},
    'a\n"1,5"\n"2,25"': {"decimal": '","'},
    'a\n"1,200"\n"3,125"': {},  # either
    "a\n1\n2\na\n3": {},
    "a\n1\n2\n?\n3": {},
}


@pytest.mark.parametrize("text", FILES)
def test_the_keywords_with_which_it_is_read_as_meant(text):
    [found] = misreadings_in(pd.read_csv(io.StringIO(text)), {"a"}, None)
    assert found.keywords == FILES[text]


@pytest.mark.parametrize("text", ["a,b\n1,cat\n2,dog", "a\n", 'a\n"Paris, Texas"\nRome', "a,a\n1,2"])
def test_a_file_that_was_read_well(text):
    assert list(misreadings_in(pd.read_csv(io.StringIO(text)), {"a"}, None)) == []


@pytest.mark.parametrize(("sizes", "are_copies"), [([5, 6, 6], True), ([5, 6, 7], False)])
def test_a_key_that_a_merge_finds_twice(sizes, are_copies):
    sales, stores = pd.DataFrame({"store": [1, 3]}), pd.DataFrame({"store": [1, 3, 3], "size": sizes})
    found = repeated_keys(sales, stores, None)
    assert ("`store` = 3" in found.words, found.are_copies) == (True, are_copies)
    assert repeated_keys(sales, stores[:2], "store") is None
