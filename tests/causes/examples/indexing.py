from tests.causes.example import Fires, Quiet

EXAMPLES = [
    Fires(
        "label-offset",
        "relative distances",
        """
        table, places = nn.Embedding(7, 2), torch.arange(4)
        distances = places[:, None] - places
        table(distances)""",
        "runs from -3 to 3",
        "distances = ",
        "table(distances + 3)",
    ),
    Quiet("label-offset", "one marker", "nn.Embedding(7, 2)(torch.tensor([-1, 0, 1, 2, 5]))"),
    Fires(
        "marker-as-index",
        "one_hot before the mask",
        """
        labels = torch.tensor([0, -100, 2])
        keep = labels >= 0
        F.one_hot(labels, 3)[keep]""",
        "ignore marker -100",
        "one_hot",
        "labels.masked_fill(labels == -100, 0)",
    ),
    Fires(
        "marker-as-index",
        "nothing masks the result",
        """
        labels = torch.tensor([[0], [-100]])
        torch.ones(2, 3).gather(1, labels).mean()""",
        "ignore marker -100",
        "gather",
        None,
    ),
    Quiet("marker-as-index", "one too large", "torch.ones(2, 3).gather(1, torch.tensor([[0], [3]]))"),
    Fires(
        "index-off-by-one",
        "an inclusive draw",
        """
        rows = torch.ones(3, 2)
        picks = torch.tensor([random.randint(0, len(rows)) for _ in range(50)])
        rows[picks]""",
        "upper bound",
        "randint",
        "random.randint(0, len(rows) - 1)",
    ),
    Fires(
        "index-off-by-one",
        "a length",
        """
        states, lengths = torch.ones(2, 4, 3), torch.tensor([2, 4])
        states[torch.arange(2), lengths]""",
        "holds lengths",
        "lengths]",
        "states[torch.arange(2), lengths - 1]",
    ),
    Quiet(
        "index-off-by-one", "far too large", "rows = torch.ones(3); picks = torch.randint(0, 30, (50,)); rows[picks]"
    ),
    Fires(
        "index-not-renumbered",
        "a list of kept nodes",
        """
        nodes, kept = torch.ones(9, 2), torch.tensor([2, 5, 8])
        x = nodes[kept]
        links = torch.tensor([[2, 5, 1], [8, 2, 0]])
        edges = links[:, torch.isin(links, kept).all(0)]
        x.index_select(0, edges[0])""",
        "keeps 3 of 9",
        "edges =",
        "torch.searchsorted(kept, links[",
    ),
    Fires(
        "index-not-renumbered",
        "raw ids from a table",
        """
        papers = pd.DataFrame({"id": [310, 27, 99], "size": [1.0, 2.0, 3.0]})
        cites = pd.DataFrame({"source": [27, 99], "target": [310, 27]})
        x = torch.tensor(papers[["size"]].values)
        edges = torch.tensor(cites[["source", "target"]].values.T)
        x[edges[0]]""",
        'papers["id"]',
        "edges =",
        'pd.Index(papers["id"]).get_loc',
    ),
    Quiet(
        "index-not-renumbered",
        "the index was never a kept row",
        "nodes = torch.ones(9); x = nodes[torch.arange(9) < 3]; x[torch.tensor([7])]",
    ),
    Fires(
        "index-wrong-axis",
        "gather along the batch",
        """
        values, actions = torch.ones(2, 5), torch.tensor([[4], [0]])
        values.gather(0, actions)""",
        "fit only axis 1",
        "gather",
        "values.gather(1, actions)",
    ),
    Quiet("index-wrong-axis", "no axis fits", "torch.ones(2, 5).gather(0, torch.tensor([[9], [0]]))"),
    Fires(
        "index-out-of-range",
        "a scatter target that is too narrow",
        """
        CLASSES = 3
        labels = torch.arange(5)
        torch.zeros(5, CLASSES).scatter_(1, labels[:, None], 1.0)""",
        "need 5 entries",
        "CLASSES = 3",
        "CLASSES = 5",
    ),
    Quiet("index-out-of-range", "a plain number", "torch.ones(3)[7]"),
    Fires(
        "operand-gone",
        "an index that was drawn in the failing line",
        """
        rows = torch.ones(3, 2)
        rows[torch.randint(0, 9, (50,))]""",
        "%dltriage rerun cpu",
        "rows[",
        None,
    ),
    Quiet("operand-gone", "a list", "sorted([1, 2])[random.randint(5, 9)]"),
]
