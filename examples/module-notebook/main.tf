# A notebook: one note for each page, and a cover that lists them.

terraform {
  required_providers {
    notes = {
      source  = "registry.example.com/acme/notes"
      version = "~> 1.0"
    }
  }
}

variable "pages" {
  description = "The text of each page, by its name."
  type        = map(string)
}

resource "random_pet" "title" {}

resource "notes_note" "page" {
  for_each = var.pages

  name    = "${each.key}.txt"
  content = "${each.value}\n"
}

resource "notes_note" "cover" {
  name    = "cover.txt"
  content = "${random_pet.title.id}: ${join(", ", keys(notes_note.page))}\n"
}

output "title" {
  description = "The notebook's generated name."
  value       = random_pet.title.id
}
