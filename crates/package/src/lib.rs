//! Package addresses, versions, archives and signatures.
