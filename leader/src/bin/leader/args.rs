//! The command line. The doc comments here are the text of `--help`.

use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use jiff::tz::TimeZone;
use leader::admin::Role;
use leader::scheduler::ExecutionId;

use crate::filters::{Executions, Period, Time, Which, time};

const EXAMPLES: &str = "\
Examples:
  export LEADER_URL=postgres://ops@db.internal/app
  leader status                      Is anything wrong?
  leader executions --state dead     What has failed for good?
  leader missing invoice-close       Which ticks never ran?
  leader requeue-dead invoice-close  Try it all again
  leader pause sync --key acme       Stop one tenant's job
  leader pause charge --all          Stop a handler's jobs, tasks and retries
  leader jobs --all --json           Every job, for a script

The exit status is 0 on success, 1 on failure, and 2 for a wrong command line.
`leader help COMMAND` says what a command does exactly.";

/// See and change the leases, jobs and nodes that `leader` keeps in a database.
#[derive(Parser)]
#[command(name = "leader", version, after_help = EXAMPLES)]
pub(crate) struct Cli {
    #[command(subcommand)]
    pub(crate) command: Command,
    #[command(flatten)]
    pub(crate) globals: Globals,
}

#[derive(Args)]
#[command(next_help_heading = "Global options")]
pub(crate) struct Globals {
    /// A postgres://, mysql://, mariadb:// or sqlite: URL; for `doctor` and `leases`, that of any store
    #[arg(long, global = true, env = "LEADER_URL", hide_env_values = true)]
    pub(crate) url: Option<String>,
    /// The application's namespace
    #[arg(long, global = true, env = "LEADER_NAMESPACE", value_name = "NAME", default_value = "default")]
    pub(crate) namespace: String,
    /// The start of each table's name
    #[arg(long, global = true, env = "LEADER_TABLE_PREFIX", value_name = "PREFIX", default_value = "leader_")]
    pub(crate) table_prefix: String,
    /// The schema that has the tables, if not on the search path
    #[arg(long, global = true, env = "LEADER_POSTGRES_SCHEMA", value_name = "NAME")]
    pub(crate) postgres_schema: Option<String>,
    /// Your name in the audit log, if not your user name
    #[arg(long, global = true, env = "LEADER_ACTOR", value_name = "NAME")]
    pub(crate) actor: Option<String>,
    /// Any text. For a day, the same change with the same id is not made again
    #[arg(long, global = true, value_name = "ID")]
    pub(crate) request_id: Option<String>,
    /// The time zone of tables, such as Europe/Berlin
    #[arg(long, global = true, env = "LEADER_TZ", value_name = "ZONE", default_value = "UTC", value_parser = leader_syntax::parse_zone)]
    pub(crate) tz: TimeZone,
    /// The longest wait for each answer from the database
    #[arg(long, global = true, value_name = "DURATION", default_value = "15s", value_parser = duration)]
    pub(crate) timeout: Duration,
    /// Print JSON
    #[arg(long, global = true)]
    pub(crate) json: bool,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Sum up the nodes, the shards and each handler, and say what needs attention
    Status {
        /// Exit with 1 if anything needs attention, or no scheduler is live
        #[arg(long)]
        check: bool,
    },
    #[command(flatten)]
    List(Listing),
    #[command(flatten)]
    Change(Change),
    /// List the shards and their owners, or change their number
    Shards {
        #[command(subcommand)]
        resize: Option<Resizing>,
    },
    /// List or change the console's users
    Users {
        #[command(subcommand)]
        change: Option<UserCommand>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Create the tables, or bring them up to date
    ///
    /// No other command creates anything. It is safe to repeat, and to run while the application does.
    Migrate,
    /// Print the SQL that the database lacks, with its checksum and the grants needed
    #[command(after_help = "Examples:
  leader schema > pending.sql                   For the database at the URL
  leader schema --dialect postgres > all.sql    For an empty one, without connecting")]
    Schema {
        /// Print the script for this kind of database, without connecting
        #[arg(long)]
        dialect: Option<DialectName>,
        /// Leave out the migrations up to this version
        #[arg(long, value_name = "VERSION", requires = "dialect")]
        from: Option<u32>,
    },
    /// Check the connection, schema, indexes, grants, clock and durability
    ///
    /// Run it with the application's own URL, to check that role's grants. It changes nothing. The exit status is 1
    /// if a check fails, and 0 if there are only warnings.
    Doctor,
}

#[derive(Subcommand)]
pub(crate) enum Listing {
    /// List the jobs and their next ticks
    Jobs {
        #[command(flatten)]
        which: Which,
        /// Only those in this state: active, paused, orphaned or behind
        #[arg(long)]
        state: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// Show one job, with its payload and whether it is behind
    Job(Target),
    /// List a job's gaps: the ticks that are dead, were skipped or have passed in a pause
    ///
    /// This reaches back past the retention, up to 400 days and 1,000 gaps.
    Missing(Target),
    /// List executions and skipped ticks, latest first
    #[command(after_help = "Example:\n  leader executions --name invoice-close --state dead")]
    Executions(ExecutionFilter),
    /// Show one execution, with its payload, headers, progress and last errors
    Execution {
        /// Its id, from `leader executions`
        id: ExecutionId,
    },
    /// List the unfinished executions, oldest first
    Outbox(ExecutionFilter),
    /// List the live leases and their holders
    Leases {
        #[command(flatten)]
        which: Which,
        /// Only those that this node holds
        #[arg(long)]
        node: Option<String>,
        #[command(flatten)]
        paging: Paging,
    },
    /// List the scheduler's live nodes
    Nodes,
    /// List past runs under a lease, if the application records them
    History {
        #[command(flatten)]
        which: Which,
        /// Only those in this state, such as running, succeeded, failed, lost or expired
        #[arg(long)]
        state: Option<String>,
        /// Only those on this node
        #[arg(long)]
        node: Option<String>,
        #[command(flatten)]
        period: Period,
        #[command(flatten)]
        paging: Paging,
    },
    /// List what operators have changed, latest first
    Audit {
        /// Only the changes of this actor
        #[arg(long, value_name = "ACTOR")]
        by: Option<String>,
        /// Only this action, such as pause or requeue
        #[arg(long)]
        action: Option<String>,
        /// Only those whose target contains this, in any case
        #[arg(long, value_name = "TEXT")]
        target: Option<String>,
        #[command(flatten)]
        period: Period,
        #[command(flatten)]
        paging: Paging,
    },
}

#[derive(Args)]
pub(crate) struct ExecutionFilter {
    #[command(flatten)]
    pub(crate) executions: Executions,
    #[command(flatten)]
    pub(crate) paging: Paging,
}

#[derive(Args)]
pub(crate) struct Paging {
    /// The size of the page, up to 1,000
    #[arg(long, value_name = "N", default_value_t = 50, conflicts_with = "all")]
    pub(crate) limit: u32,
    /// Go on from where an earlier page ended
    #[arg(long, value_name = "CURSOR")]
    pub(crate) after: Option<String>,
    /// Read every page
    #[arg(long)]
    pub(crate) all: bool,
}

#[derive(Subcommand)]
pub(crate) enum Change {
    /// Stop a job from firing, across deploys too
    ///
    /// Executions that it has already fired still run, unless --all is given.
    Pause(Pausing),
    /// Let a paused job fire again
    ///
    /// Its misfire option decides about the ticks in between.
    Resume(Pausing),
    /// Enqueue one execution now, even of a paused job
    ///
    /// If the handler has jobs, the key must be one of theirs.
    RunNow(Target),
    /// Run a job's missing ticks, even if it is paused
    ///
    /// Up to 1,000 of those that `leader missing` lists. No tick runs twice, so it is safe to repeat.
    #[command(after_help = "Example:\n  leader backfill invoice-close --from 2026-12-01 --to 2026-12-07 --dry-run")]
    Backfill {
        #[command(flatten)]
        job: Target,
        /// The start of the range, included: a date or time in the job's zone, or with an offset
        #[arg(long, value_name = "TIME", value_parser = time)]
        from: Time,
        /// Its end, included
        #[arg(long, value_name = "TIME", value_parser = time)]
        to: Time,
        /// Say what it would do, and change nothing
        #[arg(long)]
        dry_run: bool,
        /// Also run ticks from before the job's record is whole, which may have run already
        #[arg(long)]
        force: bool,
    },
    /// Close dead executions, skipped ranges or a job's gaps, without running anything
    #[command(after_help = "Examples:
  leader dismiss 00065b2f8a1c40001f3e5d7c9b2a4c68
  leader dismiss invoice-close --from 2026-12-01 --to 2026-12-07
  leader dismiss --name charge --error declined --confirm")]
    Dismiss(Dismissal),
    /// End unfinished executions for good: one, or all that a filter picks
    ///
    /// A running handler can no longer complete its execution, and is stopped at its lease's next renewal.
    #[command(after_help = "Example:\n  leader cancel --name mail --search acme --confirm")]
    Cancel(Pick),
    /// Give dead or cancelled executions all their attempts again: one, or all that a filter picks
    #[command(after_help = "Example:\n  leader requeue --name charge --error timeout --since 6h --confirm")]
    Requeue(Pick),
    /// Requeue every dead execution of a handler
    RequeueDead {
        /// The handler's name
        name: String,
    },
    /// Forget a handler that no live node has, with all its jobs
    ///
    /// Its unfinished executions are cancelled. This can't be undone, and while the application is down every handler
    /// is an orphan.
    RemoveOrphan {
        /// The handler's name
        name: String,
        /// Go ahead
        #[arg(long)]
        confirm: bool,
    },
    /// Make a node give up its shards, and claim only what no other node can run
    ///
    /// Running handlers finish. The drain holds through a restart under the same id.
    Drain {
        /// Its id, from `leader nodes`
        node: String,
    },
    /// Put a drained node back to work
    Undrain {
        /// Its id, from `leader nodes`
        node: String,
    },
    /// Refuse a lease's next renewal
    ///
    /// The name comes free only once its holder has stopped, or the lease has expired. A job's attempt is then made
    /// again: to end it, use `leader cancel`.
    Revoke {
        #[command(flatten)]
        lease: Target,
        /// Only this slot of a group
        #[arg(long)]
        slot: Option<u32>,
        /// Refuse unless this node still holds it
        #[arg(long, value_name = "NODE")]
        holder: Option<String>,
    },
}

#[derive(Args)]
pub(crate) struct Pausing {
    #[command(flatten)]
    pub(crate) job: Target,
    /// The whole handler: all its jobs, even those made later, and its tasks and retries
    #[arg(long, conflicts_with = "key")]
    pub(crate) all: bool,
}

#[derive(Args)]
pub(crate) struct Pick {
    /// An id from `leader executions`. With --state, the change is refused unless it is still in that state
    #[arg(conflicts_with_all = ["name", "key", "search", "node", "error", "since", "until"])]
    pub(crate) id: Option<ExecutionId>,
    #[command(flatten)]
    pub(crate) executions: Executions,
    /// Go ahead with all that the filter picks. Without this it only counts them
    #[arg(long)]
    pub(crate) confirm: bool,
}

#[derive(Args)]
pub(crate) struct Dismissal {
    /// An id from `leader executions`; or with a range, a job's name
    #[arg(value_name = "ID|NAME", conflicts_with_all = ["name", "search", "node", "error", "since", "until"])]
    pub(crate) target: Option<String>,
    #[command(flatten)]
    pub(crate) executions: Executions,
    /// Go ahead with all that the filter picks. Without this it only counts them
    #[arg(long, conflicts_with = "dry_run")]
    pub(crate) confirm: bool,
    /// The start of the range, included: a date or time in the job's zone, or with an offset
    #[arg(long, value_name = "TIME", value_parser = time, requires_all = ["to", "target"], conflicts_with = "state")]
    pub(crate) from: Option<Time>,
    /// Its end, included
    #[arg(long, value_name = "TIME", value_parser = time, requires = "from")]
    pub(crate) to: Option<Time>,
    /// Say what it would do, and change nothing
    #[arg(long)]
    pub(crate) dry_run: bool,
}

#[derive(Args)]
pub(crate) struct Target {
    /// Its name
    pub(crate) name: String,
    /// Its key, if it has one
    #[arg(long, default_value = "", hide_default_value = true)]
    pub(crate) key: String,
}

#[derive(Subcommand)]
pub(crate) enum Resizing {
    /// Raise the number of shards, while every node runs
    #[command(after_help = "Example:
  leader shards expand 64 --confirm")]
    Expand(Count),
    /// Raise or lower the number of shards, while every node runs
    Reshard(Count),
}

#[derive(Args)]
pub(crate) struct Count {
    /// The new number, from 1 to 1,024
    #[arg(value_name = "N")]
    pub(crate) shards: u32,
    /// Go ahead. Without this it only says what it would do
    #[arg(long)]
    pub(crate) confirm: bool,
}

#[derive(Subcommand)]
pub(crate) enum UserCommand {
    /// Add a user
    ///
    /// The password, of at least 12 characters, is asked for. If standard input is no terminal, it is the first line
    /// there.
    #[command(after_help = "Example:\n  leader users add ada --role operator < password.txt")]
    Add {
        #[command(flatten)]
        user: UserName,
        /// A viewer may look, an operator also act, and an admin also manage users
        #[arg(long, value_parser = role())]
        role: Role,
    },
    /// Change a user's role, in their sessions too
    SetRole {
        #[command(flatten)]
        user: UserName,
        /// The new role
        #[arg(value_parser = role())]
        role: Role,
    },
    /// Change a user's password, which is read as for `add`, and end their sessions
    SetPassword(UserName),
    /// Bar a user from signing in, and end their sessions
    Disable(UserName),
    /// Let a disabled or locked-out user sign in again
    Enable(UserName),
    /// Forget a user's failed sign-ins, and leave them disabled if they are
    Unlock(UserName),
    /// Remove a user, and end their sessions
    Remove(UserName),
}

#[derive(Args)]
pub(crate) struct UserName {
    /// The user's name
    pub(crate) name: String,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum DialectName {
    #[value(alias = "postgresql")]
    Postgres,
    #[value(alias = "mariadb")]
    Mysql,
    Sqlite,
}

fn role() -> impl TypedValueParser<Value = Role> {
    PossibleValuesParser::new(Role::ALL.iter().map(|role| role.as_str())).try_map(|name| name.parse())
}

fn duration(text: &str) -> Result<Duration, String> {
    leader_syntax::parse_duration(text).map_err(|invalid| invalid.to_string())
}
