"""Build the archives for Slicer's "Install from file", or set the extension's public address."""

import argparse
import json
import re
import sys
import zipfile
from pathlib import Path

NAME = "NeuroSpineSeg"
CHECKOUT = Path(__file__).resolve().parents[1]
SLICER_VERSIONS = ("5.10", "5.12")
_SHARED_PACKAGES = ("NeuroSpineLib", "neurospine")
_INDEX_ENTRY = Path("Resources", f"{NAME}.json")
_DESCRIPTION_KEYS = {
    "contributors": "CONTRIBUTORS",
    "description": "DESCRIPTION",
    "homepage": "HOMEPAGE",
    "iconurl": "ICONURL",
    "screenshots": "SCREENSHOTURLS",
}


def installed_files(checkout: Path = CHECKOUT) -> dict[str, Path]:
    """Each file's place in the one folder that all modules are installed into, and its source."""
    trees = [(checkout, checkout / package) for package in _SHARED_PACKAGES]
    trees += [(lists.parent, lists.parent) for lists in sorted(checkout.glob("*/CMakeLists.txt"))]
    files: dict[str, Path] = {}
    for base, tree in trees:
        for file in sorted(filter(Path.is_file, tree.rglob("*"))):
            place = file.relative_to(base).as_posix()
            if re.search(r"(^|/)(\.|__pycache__/|CMakeLists\.txt$)", place):
                continue
            if files.setdefault(place, file) != file:
                raise ValueError(f"{files[place]} and {file} would both be installed as {place}. Rename one.")
    return files


def build_archive(
    folder: Path, slicer_version: str, macos_revision: int | None = None, checkout: Path = CHECKOUT
) -> Path:
    stem = f"{NAME}-Slicer-{slicer_version}" + (f"-macOS-{macos_revision}" if macos_revision else "")
    top = f"{stem}/Slicer.app/Contents/Extensions-{macos_revision}/{NAME}" if macos_revision else stem
    share = f"{top}/share/Slicer-{slicer_version}"
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{stem}.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr(f"{share}/{NAME}.s4ext", _description(checkout))
        archive.write(checkout / "LICENSE", f"{share}/{NAME}/LICENSE")
        for place, file in installed_files(checkout).items():
            archive.write(file, f"{top}/lib/Slicer-{slicer_version}/qt-scripted-modules/{place}")
    return path


def set_address(url: str, checkout: Path = CHECKOUT) -> None:
    """Write the homepage, the picture addresses and the index entry's source from one GitHub address."""
    match = re.fullmatch(r"https://github\.com/([\w.-]+/Slicer[\w.-]*?)(?:\.git)?/?", url)
    if not match:
        raise ValueError("Give the repository as https://github.com/OWNER/NAME. NAME must start with Slicer.")
    entry = json.loads((checkout / _INDEX_ENTRY).read_text())
    homepage = f"https://github.com/{match[1]}"
    files = f"https://raw.githubusercontent.com/{match[1]}/{entry['scm_revision']}"
    screenshots = sorted((checkout / "docs" / "images").glob("*-screen.png"))
    addresses = {
        "HOMEPAGE": homepage,
        "ICONURL": f"{files}/Resources/Icons/{NAME}.png",
        "SCREENSHOTURLS": " ".join(f"{files}/docs/images/{picture.name}" for picture in screenshots),
    }
    lists = (checkout / "CMakeLists.txt").read_text()
    for key, value in addresses.items():
        lists = re.sub(_setting_pattern(key), f'set(EXTENSION_{key} "{value}")', lists)
    (checkout / "CMakeLists.txt").write_text(lists, newline="\n")
    entry["scm_url"] = f"{homepage}.git"
    (checkout / _INDEX_ENTRY).write_text(json.dumps(entry, indent=2) + "\n", newline="\n")


def _setting_pattern(key: str) -> str:
    return rf'set\(EXTENSION_{key} "([^"]*)"\)'


def _description(checkout: Path) -> str:
    lists = (checkout / "CMakeLists.txt").read_text()
    entry = json.loads((checkout / _INDEX_ENTRY).read_text())
    fields = {"scm": "git", "scmurl": entry["scm_url"], "category": entry["category"]}
    fields |= {name: re.findall(_setting_pattern(key), lists)[0] for name, key in _DESCRIPTION_KEYS.items()}
    return "".join(f"{name} {value}\n" for name, value in fields.items() if value)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    archive = commands.add_parser("archive", help="build one archive for each version of Slicer")
    archive.add_argument(
        "-o", "--output", type=Path, default=CHECKOUT / "dist", help="folder (default: dist)"
    )
    archive.add_argument("--slicer", choices=SLICER_VERSIONS, help="build for this version only")
    archive.add_argument("--macos-revision", type=int, help="for macOS: what slicer.app.revision shows there")
    address = commands.add_parser("address", help="set the public address in CMake and the index entry")
    address.add_argument("url", help="the GitHub repository")
    options = parser.parse_args(argv)
    try:
        if options.command == "address":
            set_address(options.url)
        else:
            for version in [options.slicer] if options.slicer else SLICER_VERSIONS:
                sys.stdout.write(f"{build_archive(options.output, version, options.macos_revision)}\n")
    except (OSError, ValueError) as error:
        parser.error(str(error))


if __name__ == "__main__":
    main()
