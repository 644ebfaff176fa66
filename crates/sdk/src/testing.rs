//! Running a resource in an ordinary `cargo test`.
//!
//! Each thread has a pretend host. Its files are in memory, and a test reaches them through
//! [`files`](crate::files). Its clock moves only in a sleep, which takes no time. It checks no
//! grants, runs no commands, and its random bytes are the same in every run.

pub(crate) mod pretend;

use std::mem;

use self::pretend::HOST;
use crate::bindings::wardian::provider::host::Severity;
use crate::http::{Request, Response};
use crate::{Context, Data, Draft, Presence, Problem, Provider, Resource, Result, catalog};

/// Sets a variable for [`env::var`](crate::env::var).
pub fn set_var(name: &str, value: &str) {
    HOST.with_borrow_mut(|host| host.variables.insert(name.into(), value.into()));
}

/// Answers the provider's HTTP requests.
pub fn serve(server: impl FnMut(&Request) -> Response + 'static) {
    pretend::SERVER.set(Some(Box::new(server)));
}

/// Takes the warnings that have been reported.
pub fn warnings() -> Vec<Problem> {
    HOST.with_borrow_mut(|host| mem::take(&mut host.reported))
}

/// Takes one object through its life, keeping its private bytes from call to call.
///
/// It validates as Wardian does, but makes no plan: give `create` and `update` the whole object,
/// with its defaults and stable values.
pub struct Harness<P> {
    provider: P,
    private: Vec<u8>,
}

impl<P: Provider> Harness<P> {
    pub fn new(mut provider: P) -> Result<Self> {
        unless_reported(provider.configure())?;
        Ok(Self { provider, private: Vec::new() })
    }

    pub fn create<R: Resource<Provider = P>>(&mut self, object: R) -> Result<R> {
        let mut object = validated(object)?;
        self.call(|context| object.create(context)).map(|()| object)
    }

    /// `None` if the object is gone.
    pub fn read<R: Resource<Provider = P>>(&mut self, mut object: R) -> Result<Option<R>> {
        let presence = self.call(|context| object.read(context))?;
        Ok((presence == Presence::Present).then_some(object))
    }

    pub fn update<R: Resource<Provider = P>>(&mut self, prior: R, object: R) -> Result<R> {
        let mut object = validated(object)?;
        self.call(|context| object.update(prior, context)).map(|()| object)
    }

    pub fn delete<R: Resource<Provider = P>>(&mut self, object: R) -> Result {
        self.call(|context| object.delete(context))
    }

    /// Imports and then reads.
    pub fn import<R: Resource<Provider = P>>(&mut self, id: &str) -> Result<Option<R>> {
        let object = self.call(|context| R::import(id, context))?;
        self.read(object)
    }

    /// Runs anything that takes a context, such as a data source's `read`.
    pub fn call<T>(&mut self, call: impl FnOnce(&mut Context<'_, P>) -> Result<T>) -> Result<T> {
        let mut context = Context::new(&self.provider, mem::take(&mut self.private));
        let result = call(&mut context);
        self.private = context.private;
        unless_reported(result)
    }
}

fn validated<R: Resource>(object: R) -> Result<R> {
    let value = object.into_value();
    let rules = |config| R::validate(&Draft::new(config));
    unless_reported(catalog::validate(R::BLOCK, value.clone(), rules))?;
    R::from_value(&value)
}

/// A call that has reported an error has failed, whatever it returns.
fn unless_reported<T>(result: Result<T>) -> Result<T> {
    let is_error = |problem: &mut Problem| problem.0.severity == Severity::Error;
    let errors: Vec<_> =
        HOST.with_borrow_mut(|host| host.reported.extract_if(.., is_error).collect());
    errors.into_iter().next().map_or(result, Err)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;
    use crate::{Catalog, Schema, clock, env, validators};

    #[derive(Schema)]
    struct Cloud {}

    impl Provider for Cloud {
        fn describe(_: &mut Catalog<Self>) {}
    }

    #[derive(Debug, Schema)]
    struct Server {
        #[wardian(validate = validators::between(1, 9))]
        size: i64,
    }

    impl Resource for Server {
        type Provider = Cloud;
        const TYPE_NAME: &str = "cloud_server";

        fn create(&mut self, _: &mut Context<Cloud>) -> Result {
            let request = Request::get(env::var("URL")?.unwrap_or_default());
            let is_ready = || Ok(request.send()?.is_success().then_some(()));
            clock::poll("the server", Duration::from_secs(60), is_ready)
        }
    }

    fn create(size: i64, mut failures: i32) -> Result<Server> {
        set_var("URL", "https://example.com");
        serve(move |request| {
            assert_eq!(request.url, "https://example.com");
            failures -= 1;
            let status = if failures < 0 { 200 } else { 404 };
            Response { status, headers: Vec::new(), body: Vec::new() }
        });
        Harness::new(Cloud {})?.create(Server { size })
    }

    #[test]
    fn polling_backs_off_and_gives_up_at_its_deadline() {
        let start = clock::now();
        create(1, 3).unwrap();
        assert_eq!(clock::now() - start, Duration::from_millis(700));
        let problem = create(1, i32::MAX).unwrap_err();
        assert_eq!(problem.detail(), "Gave up waiting for the server after 60s.");
        assert_eq!(clock::now() - start, Duration::from_millis(60_700));
    }

    #[test]
    fn an_invalid_object_is_not_created() {
        assert!(create(10, 0).unwrap_err().detail().contains('9'));
    }
}
