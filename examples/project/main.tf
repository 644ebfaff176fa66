terraform {
  required_providers {
    notes = {
      source = "registry.example.com/acme/notes"
    }
  }
}

provider "notes" {
  directory = "notes"
}

module "notebook" {
  source  = "registry.example.com/acme/notebook/notes"
  version = "~> 1.0"

  pages = {
    ferns = "Water weekly."
  }
}

output "title" {
  value = module.notebook.title
}
