"""Methods of layout nodes."""

import tinct as ti


def _outermost_sparse(node):
    level = ti._level(node)
    return [node] if level.is_sparse else [found for child in level.children for found in _outermost_sparse(child)]


@ti.func
def _deactivate_all(node: ti.template()):
    for index in ti.grouped(node.parent() if ti.static(ti._level(node).is_list) else node):
        ti.deactivate(node, index)


def deactivate_all(node):
    """Of ti.root, in all the trees that it has made."""
    for root in ti._nodes(node):
        for sparse in _outermost_sparse(root):
            _deactivate_all(sparse)
