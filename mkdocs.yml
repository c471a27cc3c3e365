# `make docs` builds the site in build/site. A broken link or anchor fails the build.
site_name: Headrace
site_dir: build/site
use_directory_urls: false  # So that the pages also open as files.
strict: true
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Get started: index.md
  - At a glance: overview.md
  - Guides:
      - guides/training.md
      - guides/layout.md
      - guides/models.md
      - guides/pull-requests.md
      - guides/benchmarks.md
      - examples.md
  - Reference:
      - reference/loading.md
      - reference/models.md
      - reference/measuring.md
      - reference/suites.md
      - reference/formats.md
      - reference/api.md
      - reference/commands.md
  - Project:
      - figures.md
      - architecture.md
      - contributing.md
      - changelog.md

theme:
  name: material
  font: false  # The theme's fonts would come from another host.
  features: [content.code.copy, navigation.footer, navigation.sections]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default }
    - { media: "(prefers-color-scheme: dark)", scheme: slate }

extra_css: [site.css]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      toc_depth: 3
      slugify: !!python/object/apply:pymdownx.slugs.slugify { kwds: { case: lower } }  # As on GitHub.

hooks: [docs/generated_pages.py]
exclude_docs: |
  *.py
  __pycache__/

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            allow_inspection: false
            docstring_section_style: list
            filters: ["!^_", "^__call__$"]
            heading_level: 3
            inherited_members: true
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_attribute_values: false
            show_bases: false
            show_if_no_docstring: true
            show_labels: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
