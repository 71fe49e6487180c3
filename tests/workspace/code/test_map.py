from omni.workspace.code.map import LIKELY_FILES, ProjectMap
from omni.workspace.project import Workspace


def mapped(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return ProjectMap(Workspace(root), lambda name: name != ".env")


def test_only_likely_files_are_parsed_and_the_best_fit_ranks_first(tmp_path):
    files = {f"m{n}.py": f"def scale_{n}(x):\n    return x\n" for n in range(3 * LIKELY_FILES)}
    project = mapped(tmp_path, {**files, "z.py": "def ship_parcel(x):\n    return x\n"})
    project.bring_in("parcels are shipped twice")
    fit = project.rank("parcels are shipped twice", project.definitions)
    assert len(fit) == LIKELY_FILES and max(fit, key=fit.get).name == "ship_parcel"


def test_imports_lead_to_files(tmp_path):
    files = {"p/a.py": "import os\nfrom . import b\n", "p/b.py": "", "a.ts": "import x from './q';", "q/index.ts": ""}
    project = mapped(tmp_path, files)
    assert project.imports("p/a.py") == ["p/b.py"] and project.imports("a.ts") == ["q/index.ts"]


def test_a_secret_stays_out_even_after_it_has_changed(tmp_path):
    project = mapped(tmp_path, {".env": "A=1", "package-lock.json": "{}", "a.py": ""})
    project.refresh([".env"])
    assert list(project.texts) == ["a.py"] and project.leaves_out(".env") and not project.leaves_out("b.py")
