from typing_extensions import disjoint_base

@disjoint_base
class Workspace: ...

@disjoint_base
class Step:
    def __call__(self, workspace: Workspace, part: int, n_parts: int) -> None: ...
