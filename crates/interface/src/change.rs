use std::fmt;

use serde::Serialize;

/// One difference between two interfaces. The order puts the gravest first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Change {
    pub impact: Impact,
    /// The submodule's directory. Empty for a package's own module, and for a provider.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub directory: String,
    pub subject: Subject,
    /// A variable's or an output's own name, even when the change is deep inside its type.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// Completes a sentence that begins with the subject and its name.
    pub detail: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Impact {
    /// A caller's configuration may stop working, or its objects may be destroyed.
    Breaking,
    /// Callers keep working, but may see another plan.
    Changed,
    Added,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Package,
    Module,
    Variable,
    Output,
    Resource,
    DataSource,
    EphemeralResource,
    ModuleCall,
    Provider,
    Function,
    Capabilities,
}

impl Change {
    pub fn is_breaking(&self) -> bool {
        self.impact == Impact::Breaking
    }
}

/// One line, which holds no control character whatever the package does.
impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { directory, subject, name, detail, .. } = self;
        let place = if directory.is_empty() { String::new() } else { format!("//{directory}:") };
        let subject = match subject {
            Subject::Package => "the package",
            Subject::Module => "the module",
            Subject::Variable => "variable",
            Subject::Output => "output",
            Subject::Resource => "resource",
            Subject::DataSource => "data source",
            Subject::EphemeralResource => "ephemeral resource",
            Subject::ModuleCall => "call",
            Subject::Provider => "provider",
            Subject::Function => "function",
            Subject::Capabilities => "capabilities",
        };
        let words = [place.as_str(), subject, name, detail].into_iter();
        let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
        f.write_str(&wardian_text::one_line(&line))
    }
}
