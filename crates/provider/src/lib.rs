//! The provider trait, schemas, and checks of a provider's answers.
