name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  test:
    uses: ./.github/workflows/test.yml

  build:
    runs-on: ubuntu-latest
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: python -m pip install uv
      - name: Build the sdist, and the wheel from it
        run: uv build && cp install.sh install.ps1 dist/
      # Before the smoke test, so that nothing which that installs can change the files.
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/
          if-no-files-found: error
      - name: Install each outside the checkout, and run it
        working-directory: ${{ runner.temp }}
        run: |
          for file in "$GITHUB_WORKSPACE"/dist/*.{whl,tar.gz}; do
            OMNI_SOURCE=$file sh -s -- --no-modify-path <"$GITHUB_WORKSPACE/dist/install.sh"
            version=$(~/.omni/bin/omni --version)
            if [ "$version" != "omni ${GITHUB_REF_NAME#v}" ]; then
              echo "The tag is $GITHUB_REF_NAME, but this is $version." >&2
              exit 1
            fi
            ~/.omni/bin/omni -p hi --model mock:echo </dev/null
            ~/.omni/bin/omni protocol list
          done

  # The only job that can write, and it runs none of the project's code.
  publish:
    needs: [test, build]
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
      - name: Attach the files to a release
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          sha256sum -- *.whl *.tar.gz install.* >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes -- *
