# The manual: uv run --group docs mkdocs serve
site_name: tastemix
strict: true
use_directory_urls: false
hooks: [docs/_site/pages.py]  # the home page, the API reference and the navigation
exclude_docs: _site/
watch: [README.md, src]
validation:
  anchors: warn
  unrecognized_links: warn

theme:
  name: readthedocs

markdown_extensions:
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            extensions: [docs/_site/methods.py]
            docstring_options:
              returns_multiple_items: false
              returns_named_value: false
              # Like arguments share a line, as in "person, item: Columns".
              warn_missing_types: false
              warn_unknown_params: false
            docstring_section_style: list
            filters: ["!^_"]
            inherited_members: true
            members_order: source
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
