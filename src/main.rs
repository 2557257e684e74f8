fn main() -> std::process::ExitCode {
    // SAFETY: no other thread has started, so nothing else reads the environment.
    unsafe { std::env::set_var("ORT_DISABLE_TELEMETRY", "1") };
    gazecast::run()
}
