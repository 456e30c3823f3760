# The manifests of `thea atlas init`. Each language answers the same four checks: format, lint, compile and test.
#
#   run     the gate's command. It must not change a file, nor start the repository's programs or tests
#   none    why there is no gate. Beside `needs`, it is the reason when no marker is found
#   needs   marker files, each with a regular expression that its text must match. The gate covers the folders that
#           have one, and a command without {files} runs in each of them, with {cache} as a folder that git ignores
#   inputs  other files in those folders whose change makes the gate due
version: 1

install:
  cargo: see https://rustup.rs
  check_urdf: apt install liburdfdom-tools, or brew install urdfdom
  clang-format: pip install clang-format
  cppcheck: apt install cppcheck, or brew install cppcheck
  mypy: pip install mypy
  oxlint: npm install --save-dev oxlint
  prettier: npm install --save-dev prettier
  pytest: pip install pytest
  ruff: pip install ruff
  shellcheck: apt install shellcheck, or brew install shellcheck
  tsc: npm install --save-dev typescript
  xmllint: apt install libxml2-utils, or brew install libxml2
  yamllint: pip install yamllint

languages:
  python:
    extensions: [py, pyi]
    format:
      run: ruff format --check --force-exclude {files}
      needs: { ruff.toml: '', .ruff.toml: '', pyproject.toml: '^\[tool\.ruff' }
      none: No ruff.toml or [tool.ruff] sets a style.
    lint:
      # Mistakes only. Ruff's own default also has matters of taste, which most code fails.
      run: ruff check --no-fix --force-exclude --select E9,F {files}
    compile:
      run: mypy .
      needs: { mypy.ini: '', .mypy.ini: '', pyproject.toml: '^\[tool\.mypy', setup.cfg: '^\[mypy' }
      none: No mypy.ini or [tool.mypy] asks for types. The lint gate finds syntax errors.
    test:
      none: A test may move the real robot. If none can, add `pytest`.

  typescript:
    extensions: [ts, tsx, mts, cts]
    format: &prettier
      run: prettier --check {files}
      needs:
        .prettierrc: ''
        .prettierrc.json: ''
        .prettierrc.yaml: ''
        prettier.config.js: ''
        prettier.config.mjs: ''
        package.json: '"prettier":'
      none: Prettier is not set up.
    lint: &oxlint
      run: oxlint --deny-warnings --no-error-on-unmatched-pattern {files}
    compile:
      run: tsc --noEmit
      # With `"files": []` and no `include`, tsc reads nothing and passes.
      needs: { tsconfig.json: '"include"|(?<![^])(?![^]*"files":\s*\[\s*\])' }
      none: There is no tsconfig.json with files of its own. For project references, add `tsc --build`.
    test: &npm-test
      none: A test may move the real robot. If none can, add `npm test`.

  javascript:
    extensions: [js, jsx, mjs, cjs]
    format: *prettier
    lint: *oxlint
    compile: { none: It is not compiled. The lint gate finds syntax errors. }
    test: *npm-test

  c:
    extensions: [c]
    format: &clang-format
      run: clang-format --dry-run --Werror {files}
      needs: { .clang-format: '', _clang-format: '' }
      none: No .clang-format sets a style.
    lint:
      # With --suppress=unknownMacro, cppcheck would pass a file that it had given up reading.
      run: cppcheck --quiet --error-exitcode=1 --inline-suppr {files}
    compile: &build
      none: Only your build knows the include paths. Add it, as in `cmake --build build` or `colcon build`.
    test: &ctest
      none: A test may move the real robot. If none can, add `ctest --test-dir build`.

  # A .h file may be C or C++, and cppcheck reads both as C++.
  c-header:
    extensions: [h]
    format: *clang-format
    lint: &cppcheck
      run: >-
        cppcheck --quiet --error-exitcode=1 --inline-suppr --language=c++ --library=googletest --max-configs=12
        -D'RCLCPP_COMPONENTS_REGISTER_NODE(x)=' -D'RCLCPP_SHARED_PTR_DEFINITIONS(x)=' -D'RCLCPP_SMART_PTR_DEFINITIONS(x)='
        -D'PLUGINLIB_EXPORT_CLASS(x,y)=' {files}
    compile: *build
    test: *ctest

  cpp:
    extensions: [cpp, cc, cxx, hpp, hh, hxx]
    format: *clang-format
    lint: *cppcheck
    compile: *build
    test: *ctest

  rust:
    extensions: [rs]
    format: &crate
      run: cargo fmt --check
      needs: { Cargo.toml: '' }
      none: There is no Cargo.toml.
    lint:
      <<: *crate
      run: cargo clippy --quiet --target-dir {cache}
      inputs: [Cargo.lock]
    compile:
      <<: *crate
      run: cargo check --quiet --target-dir {cache}
      inputs: [Cargo.lock]
    test:
      none: A test may move the real robot. If none can, add `cargo test`.

  shell:
    extensions: [sh, bash]
    format: { none: There is no usual style. }
    lint:
      # A script that is only sourced has no first line to name its shell (SC2148), and ROS's own are not here (SC1090).
      run: shellcheck --severity=warning --exclude=SC1090,SC2148 {files}
    compile: { none: It is not compiled. The lint gate finds syntax errors. }
    test: { none: To run a script may move the real robot. }

  yaml:
    extensions: [yaml, yml]
    format: { none: There is no usual style. }
    lint:
      run: "yamllint -d '{rules: {key-duplicates: enable}}' {files}"
    compile: { none: Only the program that reads a file knows its schema. }
    test: &data { none: It is data. }

  urdf:
    extensions: [urdf]
    format: { none: There is no usual style. }
    lint: &xmllint
      run: xmllint --noout --nonet {files}
    compile:
      run: for file in {files}; do check_urdf "$file" >/dev/null; done
    test: *data

  xml:
    extensions: [xml, xacro, launch, sdf, srdf]
    format: { none: There is no usual style. }
    lint: *xmllint
    compile: { none: To expand a xacro or a launch file needs your ROS workspace. }
    test: { none: A launch file may move the real robot. }
