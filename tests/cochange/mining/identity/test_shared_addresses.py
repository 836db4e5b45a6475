"""When a shared address or handle makes two authors one person."""

import pytest

import cochange as cc


@pytest.mark.parametrize(
    ("name", "people"),
    [("OlgaCodes", 1), ("olga77", 1), ("Olga", 2), ("ubuntu20", 2), ("example", 2), ("worker", 1)],
)
def test_a_handle_is_one_person_and_a_first_name_is_not(repo, name, people):
    for host in ("example.org", "example.net"):
        repo.commit("a.py", author=f"{name} <worker@{host}>")
    assert cc.owners(repo)["author"].nunique() == people


def test_a_bot_that_borrows_an_address_is_not_its_owner(repo):
    for author in ["Olga Berg <olga@example.org>"] * 2 + ["Release Bot <olga@example.org>"] * 3:
        repo.commit("a.py", author=author)
    assert cc.owners(repo)["author"].tolist() == ["Olga Berg"]


def test_a_commit_under_a_colleagues_address_joins_no_two_people(repo):
    olga, nina = "Olga Berg <olga@example.org>", "Nina Holm <nina@example.org>"
    for author in (*[olga] * 5, nina, nina, "Nina Holm <olga@example.org>"):
        repo.commit("a.py", author=author)
    commits = cc.owners(repo).set_index("author")["commits"].to_dict()
    assert commits == {"Nina Holm": 3, "Olga Berg": 5}


def test_two_names_that_both_keep_to_one_address_are_one_person(repo):
    authors = ["Olga Berg <olga@example.org>"] * 60 + ["blue-fox <olga@example.org>"] * 11
    for author in authors + ["blue-fox <fox@example.org>"] * 12:
        repo.commit("a.py", author=author)
    assert cc.owners(repo)["commits"].tolist() == [83]
