//! Every built-in function, in order of name.

use md5::Md5;
use sha1::Sha1;
use sha2::{Sha256, Sha512};

use crate::function::Returns::{Computed, Fixed};
use crate::function::{Function, Param, Returns, Shape};
use crate::{
    charset, cidr, conversion, crypto, csv, encoding, files, format, gzip, lists, maps, numbers,
    paths, queries, regex, sets, strings, time, yaml,
};

const ANY: Param = Param::new(Shape::Any);
const NUM: Param = Param::new(Shape::Number);
const STR: Param = Param::new(Shape::String);
const LIST: Param = Param::new(Shape::List);
const SET: Param = Param::new(Shape::Set);
const BOOLS: Param = Param::new(Shape::Bools);
const STRINGS: Param = Param::new(Shape::Strings);
/// Null, unknown or not, the body deals with it.
const LOOSE: Param = ANY.or_null().or_unknown();
/// Exactly as the caller has it.
const RAW: Param = LOOSE.marked();

const TO_ANY: Returns = Fixed(Shape::Any);
const TO_BOOL: Returns = Fixed(Shape::Bool);
const TO_NUM: Returns = Fixed(Shape::Number);
const TO_STR: Returns = Fixed(Shape::String);
const TO_STRINGS: Returns = Fixed(Shape::Strings);
const TO_FIRST: Returns = Computed(|args| Ok(args[0].ty()));

use Function as F;

#[rustfmt::skip]
pub(crate) static FUNCTIONS: &[Function] = &[
    F::new("abs", &[NUM], TO_NUM, numbers::abs),
    F::new("abspath", &[STR], TO_STR, paths::abspath),
    F::new("alltrue", &[BOOLS], TO_BOOL, queries::alltrue),
    F::new("anytrue", &[BOOLS], TO_BOOL, queries::anytrue),
    F::new("base64decode", &[STR], TO_STR, encoding::base64decode),
    F::new("base64encode", &[STR], TO_STR, encoding::base64encode),
    F::new("base64gunzip", &[STR], TO_STR, gzip::base64gunzip),
    F::new("base64gzip", &[STR], TO_STR, gzip::base64gzip),
    F::new("base64sha256", &[STR], TO_STR, crypto::base64_digest::<Sha256>),
    F::new("base64sha512", &[STR], TO_STR, crypto::base64_digest::<Sha512>),
    F::new("basename", &[STR], TO_STR, paths::basename),
    F::new("bcrypt", &[STR], TO_STR, crypto::bcrypt).optional(NUM, 1).impure(),
    F::new("ceil", &[NUM], TO_NUM, numbers::ceil),
    F::new("chomp", &[STR], TO_STR, strings::chomp),
    F::new("chunklist", &[LIST.marked(), NUM], Computed(lists::chunklist_type), lists::chunklist),
    F::new("cidrcontains", &[STR, STR], TO_BOOL, cidr::cidrcontains),
    F::new("cidrhost", &[STR, NUM], TO_STR, cidr::cidrhost),
    F::new("cidrnetmask", &[STR], TO_STR, cidr::cidrnetmask),
    F::new("cidrsubnet", &[STR, NUM, NUM], TO_STR, cidr::cidrsubnet),
    F::new("cidrsubnets", &[STR], TO_STRINGS, cidr::cidrsubnets).variadic(NUM),
    F::new("coalesce", &[LOOSE], TO_ANY, queries::coalesce).variadic(LOOSE),
    F::new("coalescelist", &[LOOSE], TO_ANY, queries::coalescelist).variadic(LOOSE),
    F::new("compact", &[STRINGS.wholly_known()], TO_STRINGS, lists::compact),
    F::new("concat", &[ANY.marked()], Computed(lists::concat_type), lists::concat).variadic(ANY.marked()),
    F::new("contains", &[ANY, ANY], TO_BOOL, queries::contains),
    F::new("csvdecode", &[STR], TO_ANY, csv::csvdecode),
    F::new("dirname", &[STR], TO_STR, paths::dirname),
    F::new("distinct", &[LIST.wholly_known()], TO_FIRST, lists::distinct),
    F::new("element", &[ANY.marked(), NUM], Computed(queries::element_type), queries::element).nullable(),
    F::new("endswith", &[STR, STR], TO_BOOL, strings::endswith),
    F::new("ephemeralasnull", &[RAW], TO_FIRST, conversion::ephemeralasnull).nullable(),
    F::new("file", &[STR], TO_STR, files::file),
    F::new("filebase64", &[STR], TO_STR, files::filebase64),
    F::new("filebase64sha256", &[STR], TO_STR, files::base64_digest::<Sha256>),
    F::new("filebase64sha512", &[STR], TO_STR, files::base64_digest::<Sha512>),
    F::new("fileexists", &[STR], TO_BOOL, files::fileexists),
    F::new("filemd5", &[STR], TO_STR, files::hex_digest::<Md5>),
    F::new("fileset", &[STR, STR], Fixed(Shape::StringSet), files::fileset),
    F::new("filesha1", &[STR], TO_STR, files::hex_digest::<Sha1>),
    F::new("filesha256", &[STR], TO_STR, files::hex_digest::<Sha256>),
    F::new("filesha512", &[STR], TO_STR, files::hex_digest::<Sha512>),
    F::new("flatten", &[ANY.marked()], TO_ANY, lists::flatten),
    F::new("floor", &[NUM], TO_NUM, numbers::floor),
    F::new("format", &[STR], TO_STR, format::format).variadic(LOOSE),
    F::new("formatdate", &[STR, STR], TO_STR, time::formatdate),
    F::new("formatlist", &[STR], TO_STRINGS, format::formatlist).variadic(LOOSE),
    F::new("indent", &[NUM, STR], TO_STR, strings::indent),
    F::new("index", &[ANY, ANY], TO_NUM, queries::index),
    F::new("issensitive", &[RAW], TO_BOOL, conversion::issensitive),
    F::new("join", &[STR, STRINGS.wholly_known()], TO_STR, strings::join).variadic(STRINGS.wholly_known()),
    F::new("jsondecode", &[STR], Computed(encoding::jsondecode_type), encoding::jsondecode).nullable(),
    F::new("jsonencode", &[LOOSE], TO_STR, encoding::jsonencode),
    F::new("keys", &[ANY.or_unknown().marked()], TO_ANY, maps::keys),
    F::new("length", &[ANY.or_unknown().marked()], TO_NUM, queries::length),
    F::new("log", &[NUM, NUM], TO_NUM, numbers::log),
    F::new("lookup", &[ANY.marked(), STR], Computed(maps::lookup_type), maps::lookup).optional(RAW, 1).nullable(),
    F::new("lower", &[STR], TO_STR, strings::lower),
    F::new("matchkeys", &[LIST, LIST, LIST], Computed(lists::matchkeys_type), lists::matchkeys),
    F::new("max", &[NUM], TO_NUM, numbers::max).variadic(NUM),
    F::new("md5", &[STR], TO_STR, crypto::hex_digest::<Md5>),
    F::new("merge", &[], Computed(maps::merge_type), maps::merge).variadic(ANY.or_null().marked()),
    F::new("min", &[NUM], TO_NUM, numbers::min).variadic(NUM),
    F::new("nonsensitive", &[RAW], TO_FIRST, conversion::nonsensitive).nullable(),
    F::new("one", &[ANY], Computed(queries::one_type), queries::one).nullable(),
    F::new("parseint", &[ANY, NUM], Computed(numbers::parseint_type), numbers::parseint),
    F::new("pathexpand", &[STR], TO_STR, paths::pathexpand),
    F::new("plantimestamp", &[], TO_STR, time::plantimestamp),
    F::new("pow", &[NUM, NUM], TO_NUM, numbers::pow),
    F::new("range", &[NUM], Fixed(Shape::Numbers), numbers::range).optional(NUM, 2),
    F::new("regex", &[STR, STR], Computed(regex::regex_type), regex::regex),
    F::new("regexall", &[STR, STR], Computed(regex::regexall_type), regex::regexall),
    F::new("replace", &[STR, STR, STR], TO_STR, strings::replace),
    F::new("reverse", &[ANY.marked()], Computed(lists::reverse_type), lists::reverse),
    F::new("rsadecrypt", &[STR, STR], TO_STR, crypto::rsadecrypt),
    F::new("sensitive", &[RAW], TO_FIRST, conversion::sensitive).nullable(),
    F::new("setintersection", &[SET.wholly_known()], Computed(sets::common_type), sets::setintersection).variadic(SET.wholly_known()),
    F::new("setproduct", &[ANY.or_unknown().marked(); 2], TO_ANY, sets::setproduct).variadic(ANY.or_unknown().marked()),
    F::new("setsubtract", &[SET.wholly_known(); 2], Computed(sets::common_type), sets::setsubtract),
    F::new("setunion", &[SET], Computed(sets::common_type), sets::setunion).variadic(SET),
    F::new("sha1", &[STR], TO_STR, crypto::hex_digest::<Sha1>),
    F::new("sha256", &[STR], TO_STR, crypto::hex_digest::<Sha256>),
    F::new("sha512", &[STR], TO_STR, crypto::hex_digest::<Sha512>),
    F::new("signum", &[NUM], TO_NUM, numbers::signum),
    F::new("slice", &[ANY.marked(), NUM, NUM], Computed(lists::slice_type), lists::slice),
    F::new("sort", &[STRINGS.or_unknown()], TO_STRINGS, lists::sort),
    F::new("split", &[STR, STR], TO_STRINGS, strings::split),
    F::new("startswith", &[STR.or_unknown(), STR], TO_BOOL, strings::startswith),
    F::new("strcontains", &[STR, STR], TO_BOOL, strings::strcontains),
    F::new("strrev", &[STR], TO_STR, strings::strrev),
    F::new("substr", &[STR, NUM, NUM], TO_STR, strings::substr),
    F::new("sum", &[ANY.wholly_known()], TO_NUM, numbers::sum),
    F::new("textdecodebase64", &[STR, STR], TO_STR, charset::textdecodebase64),
    F::new("textencodebase64", &[STR, STR], TO_STR, charset::textencodebase64),
    F::new("timeadd", &[STR, STR], TO_STR, time::timeadd),
    F::new("timecmp", &[STR, STR], TO_NUM, time::timecmp),
    F::new("timestamp", &[], TO_STR, time::timestamp).impure(),
    F::new("title", &[STR], TO_STR, strings::title),
    F::new("tobool", &[RAW], TO_BOOL, |call| conversion::to(call, Shape::Bool)).nullable(),
    F::new("tolist", &[RAW], TO_ANY, |call| conversion::to(call, Shape::List)).nullable(),
    F::new("tomap", &[RAW], TO_ANY, |call| conversion::to(call, Shape::Map)).nullable(),
    F::new("tonumber", &[RAW], TO_NUM, |call| conversion::to(call, Shape::Number)).nullable(),
    F::new("toset", &[RAW], TO_ANY, |call| conversion::to(call, Shape::Set)).nullable(),
    F::new("tostring", &[RAW], TO_STR, |call| conversion::to(call, Shape::String)).nullable(),
    F::new("transpose", &[Param::new(Shape::StringLists).wholly_known()], Fixed(Shape::StringLists), maps::transpose),
    F::new("trim", &[STR, STR], TO_STR, strings::trim),
    F::new("trimprefix", &[STR, STR], TO_STR, strings::trimprefix),
    F::new("trimspace", &[STR], TO_STR, strings::trimspace),
    F::new("trimsuffix", &[STR, STR], TO_STR, strings::trimsuffix),
    F::new("upper", &[STR], TO_STR, strings::upper),
    F::new("urldecode", &[STR], TO_STR, encoding::urldecode),
    F::new("urlencode", &[STR], TO_STR, encoding::urlencode),
    F::new("uuid", &[], TO_STR, crypto::uuid).impure(),
    F::new("uuidv5", &[STR, STR], TO_STR, crypto::uuidv5),
    F::new("values", &[ANY.marked()], Computed(maps::values_type), maps::values),
    F::new("yamldecode", &[STR], TO_ANY, yaml::yamldecode).nullable(),
    F::new("yamlencode", &[ANY.or_null().wholly_known()], TO_STR, yaml::yamlencode).nullable(),
    F::new("zipmap", &[STRINGS.wholly_known(), ANY.marked()], Computed(maps::zipmap_type), maps::zipmap),
];
