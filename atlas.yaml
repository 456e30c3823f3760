# What proves a change to each file of this repository. `./run.sh verify --changed` runs what is due.
gates:
  format: npm run --silent format:check
  lint: npm run --silent lint
  types: npm run --silent types
  python: npm run --silent lint:python
  shell: for script in {files}; do bash -n "$script"; done
  docs: npm run --silent docs:check
  tests: ./test.sh
  scenarios: thea eval suites/smoke.yaml --out "$(mktemp -d)"
  model-check: thea model-check
  package: npm run --silent test:package

routes:
  '**/*.{ts,tsx,js,mjs}': [format, lint]
  '**/*.{json,yaml,css,html}': [format]
  '**/*.py': [python]
  '**/*.sh': [shell]
  .ci/run: [shell]
  '**/*.md': [docs]
  'src/**': [types, docs, tests, scenarios]
  'src/{machines,check}/**': [model-check]
  'visualizer/**': [types, tests]
  '{test,python,assets,examples,suites,scripts}/**': [tests]
  '{docs,examples,scripts}/**': [docs]
  '{assets,suites}/**': [scenarios]
  '{package.json,package-lock.json,tsconfig.json,vitest.config.ts}': [types, tests, package]
  '{config.yaml,.env.example,run.sh,install.sh,test.sh}': [tests]
  api.txt: [docs]
  '{LICENSE,.gitignore}': []
