//! The methods of the `Provider` service, and the messages that each takes and gives.

use prost::Message;

use crate::Protocol;
use crate::proto::*;

/// Asks the process to end. It takes and gives [`Empty`].
pub const SHUTDOWN_PATH: &str = "/plugin.GRPCController/Shutdown";
/// Takes [`Empty`], and gives what the provider prints as a stream of [`StdioData`].
pub const STDIO_PATH: &str = "/plugin.GRPCStdio/StreamStdio";

/// A method, by its name in each protocol.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Method {
    v5: &'static str,
    v6: &'static str,
}

impl Method {
    /// The path of the gRPC request.
    pub const fn path(self, protocol: Protocol) -> &'static str {
        match protocol {
            Protocol::V5 => self.v5,
            Protocol::V6 => self.v6,
        }
    }

    /// The name in protocol 6.
    pub fn name(self) -> &'static str {
        self.v6.rsplit('/').next().unwrap_or(self.v6)
    }
}

/// A method with its messages. Each implementation is named after the method in protocol 6.
pub trait Call {
    const METHOD: Method;
    type Request: Message + Default + 'static;
    type Response: Message + Default + 'static;
}

macro_rules! calls {
    ($($name:ident $(or $old:ident)?: $request:ty => $response:ty;)*) => {
        /// One [`Call`](crate::Call) for each method.
        pub mod call {
            use super::*;
            $(
                pub struct $name;

                impl Call for $name {
                    const METHOD: Method = Method {
                        v5: concat!("/tfplugin5.Provider/", calls!(@first $($old)? $name)),
                        v6: concat!("/tfplugin6.Provider/", stringify!($name)),
                    };
                    type Request = $request;
                    type Response = $response;
                }
            )*
        }
    };
    (@first $first:ident $($other:ident)?) => { stringify!($first) };
}

calls! {
    GetProviderSchema or GetSchema: Empty => SchemaResponse;
    GetResourceIdentitySchemas: Empty => IdentitySchemasResponse;
    GetFunctions: Empty => FunctionsResponse;
    ValidateProviderConfig or PrepareProviderConfig: ValidateProviderRequest => ValidateProviderResponse;
    ValidateResourceConfig or ValidateResourceTypeConfig: ConfigRequest => Diagnosed;
    ValidateDataResourceConfig or ValidateDataSourceConfig: ConfigRequest => Diagnosed;
    ValidateEphemeralResourceConfig: ConfigRequest => Diagnosed;
    ConfigureProvider or Configure: ConfigureRequest => Diagnosed;
    UpgradeResourceState: UpgradeRequest => UpgradeStateResponse;
    UpgradeResourceIdentity: UpgradeRequest => UpgradeIdentityResponse;
    ReadResource: ReadRequest => ReadResponse;
    PlanResourceChange: PlanRequest => PlanResponse;
    ApplyResourceChange: ApplyRequest => ApplyResponse;
    ImportResourceState: ImportRequest => ImportResponse;
    MoveResourceState: MoveRequest => MoveResponse;
    ReadDataSource: ReadDataRequest => ReadDataResponse;
    OpenEphemeralResource: ConfigRequest => OpenResponse;
    RenewEphemeralResource: LeaseRequest => RenewResponse;
    CloseEphemeralResource: LeaseRequest => Diagnosed;
    CallFunction: CallFunctionRequest => CallFunctionResponse;
    StopProvider or Stop: Empty => StopResponse;
}
