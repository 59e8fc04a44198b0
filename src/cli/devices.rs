use fluxwall::Device;
use fluxwall::backend::{BackendChoice, DeviceOptions};

use super::Exit;

pub fn execute() -> Exit {
    for backend in [BackendChoice::Cpu, BackendChoice::Cuda, BackendChoice::Hip] {
        match Device::open(&DeviceOptions { backend, ..DeviceOptions::default() }) {
            Ok(device) => println!("{backend:<6}{}", device.description()),
            Err(error) => println!("{backend:<6}unavailable: {error}"),
        }
    }
    Exit::Success
}
