//! Arithmetic on IP networks.

use std::fmt;
use std::net::{Ipv4Addr, Ipv6Addr};

use dashu_int::IBig;
use wardian_value::Value;

use crate::call::{Call, Fault, Outcome};
use crate::function::Shape;

#[derive(Clone, Copy)]
struct Address {
    value: u128,
    /// 32 or 128.
    bits: u32,
}

#[derive(Clone, Copy)]
struct Network {
    first: Address,
    prefix: u32,
}

/// Leading zeros are allowed, and do not mean octal.
fn decimal(digits: &str, max: u32) -> Option<u32> {
    digits.parse().ok().filter(|&value| value <= max && !digits.starts_with('+'))
}

fn without_leading_zeros(mut group: &str) -> &str {
    while let Some(rest) =
        group.strip_prefix('0').filter(|rest| rest.starts_with(|c: char| c.is_ascii_hexdigit()))
    {
        group = rest;
    }
    group
}

fn low_bits(count: u32) -> u128 {
    u128::MAX.checked_shr(128 - count).unwrap_or(0)
}

impl Address {
    fn parse(text: &str) -> Option<Address> {
        if text.contains(':') {
            let groups: Vec<_> =
                text.split_inclusive([':', '.']).map(without_leading_zeros).collect();
            return Some(Address {
                value: groups.concat().parse::<Ipv6Addr>().ok()?.into(),
                bits: 128,
            });
        }
        let octets = Some(text.split('.')).filter(|octets| octets.clone().count() == 4);
        let value = octets?
            .try_fold(0, |value, octet| Some(value << 8 | u128::from(decimal(octet, 255)?)))?;
        Some(Address { value, bits: 32 })
    }

    /// Whether this is an IPv4 address in IPv6 form, which is shown as IPv4.
    fn is_mapped(self) -> bool {
        self.value >> 32 == 0xffff
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.bits {
            32 => Ipv4Addr::from(self.value as u32).fmt(f),
            _ => Ipv6Addr::from(self.value).to_canonical().fmt(f),
        }
    }
}

impl Network {
    fn parse(text: &str) -> Option<Network> {
        let (address, prefix) = text.split_once('/')?;
        let Address { value, bits } = Address::parse(address)?;
        let prefix = decimal(prefix, bits)?;
        Some(Network { first: Address { value: value & !low_bits(bits - prefix), bits }, prefix })
    }

    fn argument(call: &Call, position: usize) -> Outcome<Network> {
        let text = call.str(position)?;
        let invalid =
            || Fault::at(position, "a CIDR prefix such as 10.0.0.0/16 is required").quoting(text);
        Network::parse(text).ok_or_else(invalid)
    }

    fn host_mask(self) -> u128 {
        low_bits(self.first.bits - self.prefix)
    }

    fn contains(self, address: u128) -> bool {
        address & !self.host_mask() == self.first.value
    }

    fn address(self, offset: u128) -> Address {
        Address { value: self.first.value | offset, ..self.first }
    }

    /// The first subnet whose prefix is longer by the argument at `position`.
    fn extended(self, call: &Call, position: usize) -> Outcome<Network> {
        let spare = self.first.bits - self.prefix;
        let added = u32::try_from(call.count(position)?)
            .ok()
            .filter(|&added| added <= spare)
            .ok_or_else(|| {
                Fault::at(position, "the prefix cannot be extended that far")
                    .because(format!("{spare} bits remain"))
            })?;
        Ok(Network { prefix: self.prefix + added, ..self })
    }

    fn to_value(self) -> Value {
        let prefix =
            if self.first.is_mapped() { self.prefix.saturating_sub(96) } else { self.prefix };
        Value::string(format!("{}/{prefix}", self.first))
    }
}

fn big_integer(call: &Call, position: usize) -> Outcome<IBig> {
    call.number(position)?
        .to_integer()
        .ok_or_else(|| Fault::at(position, "a whole number is required"))
}

/// A negative number counts back from the end of the network.
pub fn cidrhost(call: &Call) -> Outcome {
    let (network, number) = (Network::argument(call, 0)?, big_integer(call, 1)?);
    let offset = if number < IBig::ZERO {
        IBig::from(network.host_mask()) + 1 + &number
    } else {
        number.clone()
    };
    let offset = u128::try_from(offset)
        .ok()
        .filter(|&offset| offset <= network.host_mask())
        .ok_or_else(|| {
            Fault::at(1, "the network has no such host")
                .because(format!("a /{} has no host {number}", network.prefix))
        })?;
    Ok(Value::string(network.address(offset).to_string()))
}

pub fn cidrnetmask(call: &Call) -> Outcome {
    let network = Network::argument(call, 0)?;
    if network.first.bits != 32 {
        return Err(Fault::at(0, "only IPv4 networks have a netmask"));
    }
    Ok(Value::string(Address { value: !network.host_mask(), bits: 32 }.to_string()))
}

pub fn cidrsubnet(call: &Call) -> Outcome {
    let network = Network::argument(call, 0)?;
    // Negative bits shorten the prefix, and leave the address as it is.
    if let (shorter @ ..0, true) = (call.integer(1)?, call.number(2)?.is_zero()) {
        let prefix = u32::try_from(i64::from(network.prefix) + shorter);
        let prefix = prefix.map_err(|_| Fault::at(1, "the prefix cannot be shortened that far"))?;
        return Ok(Network { prefix, ..network }.to_value());
    }
    let subnet = network.extended(call, 1)?;
    let last = low_bits(subnet.prefix - network.prefix);
    let number = u128::try_from(big_integer(call, 2)?)
        .ok()
        .filter(|&number| number <= last)
        .ok_or_else(|| {
            Fault::at(2, "the network has no such subnet")
                .because(format!("they are numbered from 0 to {last}"))
        })?;
    let offset = number.checked_shl(subnet.first.bits - subnet.prefix).unwrap_or(0);
    Ok(Network { first: network.address(offset), ..subnet }.to_value())
}

pub fn cidrsubnets(call: &Call) -> Outcome {
    let network = Network::argument(call, 0)?;
    let (mut subnets, mut free) = (Vec::new(), Some(0u128));
    for position in 1..call.args.len() {
        let subnet = network.extended(call, position)?;
        if !(1..=32).contains(&(subnet.prefix - network.prefix)) {
            return Err(Fault::at(position, "the prefix must be extended by 1 to 32 bits"));
        }
        let size = subnet.host_mask() + 1;
        let offset = free
            .and_then(|free| free.checked_next_multiple_of(size))
            .filter(|&at| at <= network.host_mask());
        let offset = offset
            .ok_or_else(|| Fault::at(position, "the network has no room left for this subnet"))?;
        subnets.push(Network { first: network.address(offset), ..subnet }.to_value());
        free = offset.checked_add(size);
    }
    Ok(Value::sequence(Shape::Strings.ty().clone(), subnets))
}

pub fn cidrcontains(call: &Call) -> Outcome {
    let outer = Network::argument(call, 0)?;
    let inner = match Address::parse(call.str(1)?) {
        Some(first) => Network { first, prefix: first.bits },
        None => Network::argument(call, 1)?,
    };
    if inner.first.bits != outer.first.bits || inner.first.is_mapped() != outer.first.is_mapped() {
        return Err(Fault::at(1, "both must be IPv4, or both IPv6"));
    }
    Ok(Value::bool(inner.prefix >= outer.prefix && outer.contains(inner.first.value)))
}
