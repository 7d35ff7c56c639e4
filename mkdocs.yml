site_name: binstan
site_description: Bayesian inference from binned data, with Stan
use_directory_urls: false # so that the site opens from the disk too

theme:
  name: material
  font: false
  features: [navigation.sections, content.code.copy]

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight: # or each line of output that starts with $ is coloured as a command
      extend_pygments_lang: [{ name: console, lang: text }]
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_options: { warnings: false }
            extensions: [scripts/site/examples.py]
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false

validation:
  anchors: warn
  omitted_files: warn

nav:
  - Start:
      - index.md
      - install.md
      - tutorial.md
  - How to:
      - recipes.md
      - tables.md
      - flexible.md
      - quantities.md
      - checks.md
      - families.md
      - areas.md
      - batch.md
      - pooling.md
      - two-way.md
      - regression.md
      - plots.md
      - editing-stan.md
  - Methods:
      - model.md
      - curve-method.md
      - pooling-method.md
      - two-way-method.md
      - regression-method.md
      - numerics.md
      - benchmarks.md
  - Reference:
      - reference.md
      - api.md
      - saved-runs.md
      - architecture.md
