plugin "terraform" {
  enabled = true
  preset  = "all"
}

# An example is easier to read, and to copy, as one file.
rule "terraform_standard_module_structure" {
  enabled = false
}
