//! `tls_self_signed_cert` and `tls_locally_signed_cert`

use wardian_sdk::validators::at_least;
use wardian_sdk::{Context, Plan, Presence, Problem, Resource, Result, Schema, Value};

use crate::issue::{Holder, Issuer, Terms, are_known_uses, hours_after, now};
use crate::key::Key;
use crate::name::{AlternativeNames, Name, Subject};
use crate::x509::{BasicConstraints, Certificate, Request, oid};
use crate::{Tls, at_most_one, pem};

/// Declares a resource with these fields and those that every certificate has. Its `sign` method
/// must call `issue`.
macro_rules! certificate {
    ($(#[$doc:meta])* struct $name:ident = $type_name:literal { $($fields:tt)* }) => {
        $(#[$doc])*
        #[derive(Schema)]
        pub struct $name {
            $($fields)*
            /// How many hours the certificate is valid for.
            #[wardian(replace, validate = at_least(0))]
            validity_period_hours: i64,
            /// A plan replaces the certificate from this many hours before its end.
            #[wardian(default = 0, validate = at_least(0))]
            early_renewal_hours: i64,
            /// What the key may be used for, such as "digital_signature" and "server_auth".
            #[wardian(replace, validate = are_known_uses)]
            allowed_uses: Vec<String>,
            /// Whether the certificate is an authority's.
            #[wardian(default = false, replace_if = flips)]
            is_ca_certificate: bool,
            /// How many further authorities may follow this one in a chain. 0 and -1 set no limit.
            #[wardian(optional, computed, stable, replace, validate = at_least(-1))]
            max_path_length: Option<i64>,
            /// Whether to include the key's identifier. An authority always has it.
            #[wardian(default = false, replace_if = flips)]
            set_subject_key_id: bool,
            /// The certificate in PEM form.
            #[wardian(computed, stable)]
            cert_pem: String,
            /// When the certificate starts, in RFC 3339 form.
            #[wardian(computed, stable)]
            validity_start_time: String,
            /// When the certificate ends, in RFC 3339 form.
            #[wardian(computed, stable)]
            validity_end_time: String,
            /// Whether the certificate has ended, or is within `early_renewal_hours` of that.
            #[wardian(computed, stable)]
            ready_for_renewal: bool,
            /// The certificate's serial number.
            #[wardian(computed, stable)]
            id: String,
        }

        impl $name {
            fn issue(&mut self, holder: Holder, issuer: Issuer, key: &Key) -> Result {
                let terms = Terms {
                    hours: self.validity_period_hours,
                    uses: &self.allowed_uses,
                    is_ca: self.is_ca_certificate,
                    max_path_length: self.max_path_length,
                    set_subject_key_id: self.set_subject_key_id,
                };
                let issued = terms.issue(holder, issuer, key)?;
                self.id = issued.serial.to_string();
                self.cert_pem = issued.pem;
                self.validity_start_time = issued.start.to_string();
                self.validity_end_time = issued.end.to_string();
                Ok(())
            }
        }

        impl Resource for $name {
            type Provider = Tls;
            const TYPE_NAME: &str = $type_name;
            const REPEATABLE_CREATE: bool = true;

            fn plan(plan: &mut Plan<Self>) -> Result {
                let early = plan.get(Self::EARLY_RENEWAL_HOURS);
                if let Some(end) = plan.get(Self::VALIDITY_END_TIME)
                    && is_due(&end, early.unwrap_or(0))?
                {
                    plan.set_unknown(Self::READY_FOR_RENEWAL);
                    plan.replace(Self::READY_FOR_RENEWAL);
                } else if let Some((period, early)) = plan.get(Self::VALIDITY_PERIOD_HOURS).zip(early) {
                    plan.set(Self::READY_FOR_RENEWAL, period <= early);
                }
                Ok(())
            }

            fn create(&mut self, _: &mut Context<Tls>) -> Result {
                self.sign()
            }

            fn read(&mut self, _: &mut Context<Tls>) -> Result<Presence> {
                self.ready_for_renewal |= is_due(&self.validity_end_time, self.early_renewal_hours)?;
                Ok(Presence::Present)
            }

            fn update(&mut self, _: Self, _: &mut Context<Tls>) -> Result {
                Ok(())
            }

            fn delete(self, _: &mut Context<Tls>) -> Result {
                Ok(())
            }
        }
    };
}

fn is_due(end: &str, early_hours: i64) -> Result<bool> {
    let end = end.parse().map_err(|_| {
        Problem::error("Invalid state", "validity_end_time is not an RFC 3339 timestamp.")
    })?;
    Ok(hours_after(now()?, early_hours).is_none_or(|horizon| horizon >= end))
}

/// Older states have null where a flag did not exist yet, which means false.
fn flips(prior: &Value, planned: &Value) -> bool {
    !(prior.is_null() && *planned == Value::Bool(false))
}

certificate! {
    /// A certificate that is signed by its own key.
    struct SelfSigned = "tls_self_signed_cert" {
        /// The private key, in PEM form, that the certificate is for.
        #[wardian(sensitive, replace_if = pem::was_stored)]
        private_key_pem: String,
        /// Who the certificate is for.
        #[wardian(block, replace, validate = at_most_one)]
        subject: Vec<Subject>,
        /// Host names that the certificate covers.
        #[wardian(replace)]
        dns_names: Option<Vec<String>>,
        /// IP addresses that the certificate covers.
        #[wardian(replace)]
        ip_addresses: Option<Vec<String>>,
        /// URIs that the certificate covers.
        #[wardian(replace)]
        uris: Option<Vec<String>>,
        /// Whether to repeat the key's identifier as the authority's.
        #[wardian(default = false, replace_if = flips)]
        set_authority_key_id: bool,
        /// The algorithm of the private key.
        #[wardian(computed, stable)]
        key_algorithm: String,
    }
}

impl SelfSigned {
    fn sign(&mut self) -> Result {
        let key = Key::from_pem(&self.private_key_pem);
        let key = key.map_err(|error| error.at(Self::PRIVATE_KEY_PEM))?;
        let holder = Holder {
            name: Name::of(&self.subject)?,
            alternative_names: AlternativeNames::new([
                &self.dns_names,
                &self.ip_addresses,
                &self.uris,
            ])?,
            public_key: key.public()?,
        };
        self.key_algorithm = key.algorithm();
        self.issue(holder, Issuer::Holder { set_authority_key_id: self.set_authority_key_id }, &key)
    }
}

certificate! {
    /// A certificate for a request, signed with an authority's key.
    struct LocallySigned = "tls_locally_signed_cert" {
        /// The request in PEM form. Its signature is not checked.
        #[wardian(replace_if = pem::was_stored)]
        cert_request_pem: String,
        /// The authority's certificate in PEM form.
        #[wardian(replace_if = pem::was_stored)]
        ca_cert_pem: String,
        /// The authority's private key in PEM form.
        #[wardian(sensitive, replace_if = pem::was_stored)]
        ca_private_key_pem: String,
        /// The algorithm of the authority's key.
        #[wardian(computed, stable)]
        ca_key_algorithm: String,
    }
}

impl LocallySigned {
    fn sign(&mut self) -> Result {
        let holder = self.holder().map_err(|error| error.at(Self::CERT_REQUEST_PEM))?;
        let authority = self.authority().map_err(|error| error.at(Self::CA_CERT_PEM))?;
        let key = Key::from_pem(&self.ca_private_key_pem);
        let key = key.map_err(|error| error.at(Self::CA_PRIVATE_KEY_PEM))?;
        if key.public()?.subject_public_key != authority.public_key.subject_public_key {
            let problem = Problem::invalid("must be the key that ca_cert_pem was issued for");
            return Err(problem.at(Self::CA_PRIVATE_KEY_PEM));
        }
        self.ca_key_algorithm = key.algorithm();
        self.issue(holder, Issuer::Authority(&authority), &key)
    }

    fn holder(&self) -> Result<Holder> {
        let request = Request::from_pem(&self.cert_request_pem)?;
        Ok(Holder {
            name: Name::decode(&request.subject)?.only_usual_parts(),
            alternative_names: AlternativeNames::requested(&request.extensions()?)?,
            public_key: request.public_key,
        })
    }

    fn authority(&self) -> Result<Certificate> {
        let authority = Certificate::parse(&pem::decode_as(pem::CERTIFICATE, &self.ca_cert_pem)?)?;
        let constraints: Option<BasicConstraints> = authority.extension(oid::BASIC_CONSTRAINTS)?;
        if !constraints.is_some_and(|constraints| constraints.is_ca) {
            let detail =
                "This certificate is not an authority's, so clients may refuse what it signs.";
            Problem::warning("Not a certificate authority", detail).at(Self::CA_CERT_PEM).report();
        }
        Ok(authority)
    }
}
