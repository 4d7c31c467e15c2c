"""No modules import each other in a circle, not even inside functions."""

from graphlib import TopologicalSorter

import grimp


def test_the_modules_can_be_put_in_order():
    packages = ("mlc", "mlc_cache", "mlc_mlperf")
    graph = grimp.build_graph(*packages, exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert "mlc.run.walk" in TopologicalSorter(imports).static_order()
