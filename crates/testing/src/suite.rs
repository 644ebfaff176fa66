//! Finds a project's test files, and loads the modules and variables that they use.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::{fs, io};

use wardian_addr::ModulePath;
use wardian_lang::decoder::Decoder;
use wardian_lang::{
    Config, Inputs, LoadOptions, Module, ModuleCall, ModuleFiles, ModuleReader, VarFlag, Variable,
    inputs,
};
use wardian_syntax::{Diagnostic, Diagnostics, Sources};
use wardian_value::{Str, Type};

use crate::file::TestFile;

pub const DEFAULT_DIRECTORY: &str = "tests";

/// Each OpenTofu extension, and the Terraform one that it hides when the rest of the name agrees.
const EXTENSIONS: [(&str, &str); 2] =
    [(".tofutest.hcl", ".tftest.hcl"), (".tofutest.json", ".tftest.json")];

/// Which test files to load: those of the working directory and of `directory`.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub directory: &'a Path,
    /// If there are any, only these files.
    pub filters: &'a [PathBuf],
}

pub struct Suite {
    directory: PathBuf,
    pub(crate) files: Vec<TestFile>,
}

/// The variables that are set outside the test files.
pub struct Given {
    everywhere: Inputs,
    /// With those of the test directory's own `.tfvars` files.
    in_directory: Inputs,
}

impl Given {
    pub(crate) fn to(&self, file: &TestFile) -> &Inputs {
        if file.path.contains('/') { &self.in_directory } else { &self.everywhere }
    }
}

impl Suite {
    pub fn load(
        sources: &Sources,
        selection: Selection<'_>,
        root: &ModuleFiles,
        reader: &mut dyn ModuleReader,
        options: LoadOptions<'_>,
    ) -> (Self, Diagnostics) {
        let mut decoder = Decoder::new(sources);
        let mut files = Vec::new();
        for path in selection.paths(&mut decoder.diagnostics) {
            match fs::read(&path) {
                Ok(bytes) => files.extend(TestFile::parse(&mut decoder, &path, &bytes)),
                Err(error) => decoder.diagnostics.push(unreadable(Path::new(&path), &error)),
            }
        }
        let Decoder { mut diagnostics, unsupported, .. } = decoder;
        diagnostics.extend(unsupported.into_iter().filter(|_| !options.install_only));
        let mut reported = std::collections::HashSet::new();
        for TestFile { path, runs, .. } in &mut files {
            for run in runs {
                let Some(call) = &run.call else { continue };
                // No module block can have this name, so it cannot clash in the lock.
                let name = format!("@{}.{}", path.replace('/', "."), run.name).into();
                let mut reader = Beneath { name, reader };
                match reader.read(&ModulePath::root(), call, root) {
                    Ok(files) => {
                        let (config, found) =
                            Config::load_with(sources, files, &mut reader, options);
                        // Many runs may name one module, and each parses it afresh.
                        diagnostics.extend(found.into_iter().filter(|it| {
                            let place = it.span.map(|at| (sources.name(at.file), at.start));
                            reported.insert((place, it.detail.clone()))
                        }));
                        run.config = Some(config);
                    }
                    Err(error) => diagnostics.push(error),
                }
            }
        }
        (Self { directory: selection.directory.to_owned(), files }, diagnostics)
    }

    /// The modules that runs name.
    pub fn configs(&self) -> impl Iterator<Item = &Config> {
        self.files.iter().flat_map(|file| &file.runs).filter_map(|run| run.config.as_ref())
    }

    /// One tree with every module that the tests can run, to find all that they need.
    pub fn attached_to(&self, root: &Config) -> Config {
        let mut all = root.clone();
        let named =
            |(index, config): (usize, &Config)| (format!("@{index}").into(), config.clone());
        all.children.extend(self.configs().enumerate().map(named));
        all
    }

    pub fn given(
        &self,
        sources: &Sources,
        root: &Module,
        env: impl Iterator<Item = (String, String)>,
        flags: &[VarFlag],
    ) -> (Given, Diagnostics) {
        let module = self.all_variables(sources, root, flags);
        let (everywhere, mut found) = inputs::collect(&module, sources, Path::new("."), env, flags);
        let mut in_directory = everywhere.clone();
        if self.files.iter().any(|file| file.path.contains('/')) {
            let (own, more) =
                inputs::collect(&module, sources, &self.directory, std::iter::empty(), &[]);
            in_directory.extend(own);
            found.extend(more);
        }
        (Given { everywhere, in_directory }, found)
    }

    /// A module with every variable that a test could use. A test file need not declare its own.
    fn all_variables(&self, sources: &Sources, root: &Module, flags: &[VarFlag]) -> Module {
        let mut variables = root.variables.clone();
        let in_files = self.files.iter().flat_map(|file| &file.declared);
        for (name, variable) in in_files.chain(self.configs().flat_map(|it| &it.module.variables)) {
            let first = variables.entry(name.clone()).or_insert_with(|| variable.clone());
            first.sensitive |= variable.is_secret();
        }
        for TestFile { span, .. } in &self.files {
            // A provider block's references can only be found with its schema, so search the text.
            let text = sources.text(span.file);
            let ends_name = |c: char| !c.is_alphanumeric() && !matches!(c, '_' | '-');
            let mentioned = text.split("var.").skip(1).filter_map(|it| it.split(ends_name).next());
            let set = flags.iter().filter_map(|flag| match flag {
                VarFlag::Var(assignment) => Some(assignment.split_once('=')?.0),
                VarFlag::File(_) => None,
            });
            for name in mentioned.chain(set) {
                variables.entry(name.into()).or_insert_with(|| Variable {
                    name: name.into(),
                    description: None,
                    constraint: Type::Dynamic.into(),
                    typed: false,
                    default: None,
                    sensitive: false,
                    ephemeral: false,
                    nullable: true,
                    deprecated: None,
                    validations: Vec::new(),
                    span: *span,
                });
            }
        }
        Module { variables, ..Module::default() }
    }
}

impl Selection<'_> {
    fn paths(&self, found: &mut Diagnostics) -> BTreeSet<String> {
        let directory = normal(self.directory);
        if !directory.components().all(|part| matches!(part, Component::Normal(_))) {
            let detail =
                "The test directory must lie within the root module. Give a relative path.";
            found.push(Diagnostic::error("Invalid test directory", detail));
            return BTreeSet::new();
        }
        let mut paths = BTreeSet::new();
        for dir in [Path::new(""), &directory] {
            match list(dir) {
                Ok(listed) => paths.extend(listed),
                Err(_) if dir == Path::new(DEFAULT_DIRECTORY) && !dir.is_dir() => {}
                Err(_) if !dir.exists() => {
                    let detail = format!("There is no directory {}.", dir.display());
                    found.push(Diagnostic::warning("Test directory does not exist", detail));
                }
                Err(error) => found.push(unreadable(dir, &error)),
            }
        }
        for path in paths.clone() {
            for (tofu, tf) in EXTENSIONS {
                if let Some(stem) = path.strip_suffix(tofu) {
                    paths.remove(&[stem, tf].concat());
                }
            }
        }
        if self.filters.is_empty() {
            return paths;
        }
        let mut filters = self.filters.iter().map(|it| normal(it).display().to_string());
        let (known, unknown): (BTreeSet<_>, _) =
            filters.by_ref().partition(|it| paths.contains(it));
        for path in unknown {
            let hint = wardian_syntax::suggest(&path, paths.iter().map(String::as_str));
            let detail = format!("-filter names {path}, which is not among the test files.{hint}");
            found.push(Diagnostic::warning("Unknown test file", detail));
        }
        known
    }
}

fn normal(path: &Path) -> PathBuf {
    path.components().filter(|part| *part != Component::CurDir).collect()
}

fn list(dir: &Path) -> io::Result<Vec<String>> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(Path::new(".").join(dir))? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        let is_test =
            EXTENSIONS.iter().any(|(tofu, tf)| name.ends_with(tofu) || name.ends_with(tf));
        if is_test && !name.starts_with('.') {
            paths.push(dir.join(name).display().to_string());
        }
    }
    Ok(paths)
}

fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    let detail = format!("{} could not be read: {error}.", path.display());
    Diagnostic::error("Cannot read the tests", detail)
}

/// Reads a run's module as if the root module called it under `name`.
struct Beneath<'a> {
    name: Str,
    reader: &'a mut dyn ModuleReader,
}

impl ModuleReader for Beneath<'_> {
    fn read(
        &mut self,
        path: &ModulePath,
        call: &ModuleCall,
        parent: &ModuleFiles,
    ) -> Result<Arc<ModuleFiles>, Diagnostic> {
        let path = [&self.name].into_iter().chain(path.calls()).cloned().collect();
        self.reader.read(&path, call, parent)
    }
}
